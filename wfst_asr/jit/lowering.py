"""From typed functions to one LLVM module. Imported only on a cache miss.

Numba gives each operation its meaning. But it would keep every variable in memory, and take every
tuple and array apart at each call; writing that out, only for LLVM to undo it, takes seconds.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core import ir as code
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.funcdesc import PythonFunctionDescriptor
from numba.core.lowering import Lower
from numba.np.arrayobj import load_item, store_item

from wfst_asr.jit.inference import Helper, infer, target_context
from wfst_asr.jit.intrinsics import WORD


class Unit:
    """A module that gathers a kernel and all it calls. To numba it stands for a code library."""

    def __init__(self) -> None:
        self.context = target_context()
        self.module = self.context.create_module("kernel")
        self._functions: dict[Any, Any] = {}
        self._libraries: dict[Any, None] = {}

    def call(self, builder: Any, function: Any, kinds: Any, values: Any) -> tuple[Any, Any]:
        """Whether the function failed, and its result."""
        if (function, kinds) not in self._functions:
            with self.context.push_code_library(self):
                self._functions[function, kinds] = _Lowering(self, function, kinds).define()
        callee = self._functions[function, kinds]
        result, error = (cgutils.alloca_once(builder, a.type.pointee) for a in callee.args[:2])
        status = builder.call(callee, [result, error, *values])
        kind = infer(function, kinds).result
        value = self.context.get_returned_value(builder, kind, builder.load(result))
        return builder.icmp_signed("!=", status, status.type(0)), value

    def link(self) -> Any:
        module = llvm.parse_assembly(cgutils.normalize_ir_text(str(self.module)))
        for library in self._libraries:
            module.link_in(library._get_module_for_linking(), preserve=True)
        module.verify()
        return module

    def create_ir_module(self, _name: str) -> Any:
        return self.module

    def add_linking_library(self, library: Any) -> None:
        self._libraries[library] = None


class _Lowering(Lower):  # type: ignore[misc]
    def __init__(self, unit: Unit, function: Callable[..., Any], kinds: tuple[Any, ...]) -> None:
        typed = infer(function, kinds)
        descriptor = PythonFunctionDescriptor.from_specialized_function(
            typed.code,
            *typed[1:],
            mangler=unit.context.mangler,
            inline=True,
            noalias=False,
            abi_tags=(),
        )
        super().__init__(unit.context, unit, descriptor, typed.code)
        self._values: dict[str, Any] = {}
        self._merged: dict[str, Any] = {}

    def init(self) -> None:
        self.pyapi = None

    def define(self) -> Any:
        """The function. As in numba's convention, it returns a status, and a result by pointer."""
        outputs = self.call_conv.get_function_type(self.fndesc.restype, ())
        inputs = map(self.context.get_value_type, self.fndesc.argtypes)
        kind = ir.FunctionType(outputs.return_type, [*outputs.args, *inputs])
        self.function = ir.Function(self.module, kind, self.fndesc.mangled_name)
        self.function.attributes.add("alwaysinline")
        self.fnargs = self.function.args[len(outputs.args) :]
        self.builder = ir.IRBuilder(self.function.append_basic_block())
        self.blkmap = {label: self.function.append_basic_block() for label in self.blocks}
        self.builder.branch(self.blkmap[self.firstblk])
        exports = self._exports()
        # In this order a variable's one assignment comes before all its uses.
        for label in compute_cfg_from_blocks(self.blocks).topo_order():
            self.builder.position_at_end(self.blkmap[label])
            *statements, jump = self.blocks[label].body
            for statement in statements:
                self.lower_inst(statement)
            for name, source in exports[label]:
                self.builder.store(self._cast_var(source, self.typeof(name)), self._merged[name])
            self.lower_inst(jump)
        return self.function

    def _exports(self) -> dict[int, list[tuple[str, Any]]]:
        """What each block leaves for the variables in which paths merge. Only those need memory."""
        exports = defaultdict(list)
        for block in self.blocks.values():
            for assignment in block.find_insts(code.Assign):
                name, value = assignment.target.name, assignment.value
                if isinstance(value, code.Expr) and value.op == "phi":
                    kind = self.context.get_value_type(self.typeof(name))
                    self._merged[name] = cgutils.alloca_once(self.builder, kind)
                    pairs = zip(value.incoming_blocks, value.incoming_values, strict=True)
                    for label, source in pairs:
                        if source is not code.UNDEFINED:
                            exports[label].append((name, source))
        return exports

    def lower_inst(self, statement: Any) -> None:
        self.loc = statement.loc
        if isinstance(statement, code.Assign):
            name = statement.target.name
            if name in self._merged:
                self._values[name] = self.builder.load(self._merged[name])
            else:
                self._values[name] = self.lower_assign(self.typeof(name), statement)
        else:
            super().lower_inst(statement)

    def loadvar(self, name: str) -> Any:
        return self._values[name]

    def lower_call(self, kind: Any, call: Any) -> Any:
        callee = self.typeof(call.func.name)
        if not isinstance(callee, Helper):
            return super().lower_call(kind, call)
        signature = self.fndesc.calltypes[call]
        values = self.fold_call_args(callee, signature, call.args, call.vararg, call.kws)
        failed, value = self.library.call(self.builder, callee.function, signature.args, values)
        with self.builder.if_then(failed, likely=False):
            self.builder.ret(self.function.ftype.return_type(1))
        return self.context.cast(self.builder, value, signature.return_type, kind)

    def lower_getitem(self, kind: Any, expression: Any, array: Any, index: Any, call: Any) -> Any:
        pointer = self._element(array, index)
        if pointer is None:
            return super().lower_getitem(kind, expression, array, index, call)
        value = load_item(self.context, self.builder, self.typeof(array.name), pointer)
        return self.context.cast(self.builder, value, call.return_type, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, call: Any) -> None:
        pointer, kind = self._element(array, index), self.typeof(array.name)
        if pointer is None:
            super().lower_setitem(array, index, value, call)
        else:
            store_item(self.context, self.builder, kind, self._cast_var(value, kind.dtype), pointer)

    def _element(self, array: Any, index: Any) -> Any:
        """The address of one element of a contiguous array; None for any other indexing."""
        kind, key, builder = self.typeof(array.name), self.typeof(index.name), self.builder
        several = isinstance(key, types.BaseTuple)
        axes = list(key) if several else [key]
        if not (isinstance(kind, types.Array) and kind.layout == "C" and kind.ndim == len(axes)):
            return None
        if not all(isinstance(axis, types.Integer) for axis in axes):
            return None
        model = self.context.data_model_manager[kind]
        fields, places = self.loadvar(array.name), self.loadvar(index.name)
        offset = WORD(0)
        for number, axis in enumerate(axes):
            place = builder.extract_value(places, number) if several else places
            place = self.context.cast(builder, place, axis, types.int64)
            size = builder.extract_value(fields, [model.get_field_position("shape"), number])
            if axis.signed:
                from_end = builder.icmp_signed("<", place, WORD(0))
                place = builder.add(place, builder.select(from_end, size, WORD(0)))
            offset = builder.add(builder.mul(offset, size), place) if number else place
        return builder.gep(model.get(builder, fields, "data"), [offset])
