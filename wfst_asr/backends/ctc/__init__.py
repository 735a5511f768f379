"""CTC models: from Transformers, from ONNX files, or as logits alone."""
