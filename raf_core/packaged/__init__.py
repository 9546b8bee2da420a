"""Engines that run a packaged model on ONNX Runtime, offline and without torch."""
