"""Looking at predictions: scores, and pictures of a model's space."""
