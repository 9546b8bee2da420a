"""What the torch recipes share: encoders, layers, the training loop, checkpoints and export."""
