"""Network files: ONNX, checkpoints and our own."""
