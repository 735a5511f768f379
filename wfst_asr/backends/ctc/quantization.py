"""Eight-bit weights for an ONNX graph.

Weights and activations get a scale for each block of a row. With one scale for a whole tensor, the
few large activations of a transformer leave little precision to the rest.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

_DOMAIN = "com.microsoft"
_BLOCKS = (256, 128, 64, 32)
_LEAST_WEIGHTS = 1 << 19  # Smaller layers, such as the first and the last, save no time.
_INT8_ACTIVATIONS = 4  # As MatMulNBits' accuracy level.


def quantize(model: onnx.ModelProto) -> None:
    """Replace each large product with a constant matrix, in place."""
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    uses = [name for node in model.graph.node for name in node.input]
    for node in model.graph.node:
        tensor = constants.get(node.input[1]) if node.op_type == "MatMul" else None
        if tensor is None or len(tensor.dims) != 2 or uses.count(tensor.name) > 1:
            continue
        inputs, outputs = tensor.dims
        block = next((size for size in _BLOCKS if inputs % size == 0), None)
        if block is None or inputs * outputs < _LEAST_WEIGHTS:
            continue
        weights = numpy_helper.to_array(tensor).T.reshape(outputs, -1, block)
        scales = np.abs(weights).max(axis=2).clip(1e-20) / 127
        levels = (np.rint(weights / scales[..., None]) + 128).astype(np.uint8)
        tensor.CopyFrom(numpy_helper.from_array(levels, tensor.name))
        model.graph.initializer.append(numpy_helper.from_array(scales, f"{tensor.name}.scales"))
        node.CopyFrom(
            helper.make_node(
                "MatMulNBits",
                [*node.input, f"{tensor.name}.scales"],
                node.output,
                domain=_DOMAIN,
                K=inputs,
                N=outputs,
                bits=8,
                block_size=block,
                accuracy_level=_INT8_ACTIVATIONS,
            )
        )
    model.opset_import.append(helper.make_opsetid(_DOMAIN, 1))
