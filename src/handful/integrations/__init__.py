"""handful in other people's tools: Ray, scikit-learn and ONNX."""
