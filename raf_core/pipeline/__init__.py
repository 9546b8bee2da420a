"""What every trained model shares at parse time. None of it imports torch."""
