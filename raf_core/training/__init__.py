"""What a recipe is, and what it is asked to train. None of it imports torch."""
