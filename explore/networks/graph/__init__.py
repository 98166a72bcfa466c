"""A network as a graph of ONNX operators, to play or to train."""
