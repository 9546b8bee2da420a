"""Models. This is the only package that imports torch, transformers and accelerate."""
