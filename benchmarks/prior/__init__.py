"""The parts of ``fit_prior.py``."""
