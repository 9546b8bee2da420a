"""The one model behind live, blend, quick and tuned: a ridge, a trained head, and their decoding."""
