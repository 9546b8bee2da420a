"""Training the head, and tuning the encoder with it. Only this part of the model needs torch."""
