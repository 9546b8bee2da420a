"""The frozen encoder: finding it, running it on ONNX Runtime, and caching its features."""
