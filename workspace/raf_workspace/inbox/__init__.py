"""The inbox: examples that have no frame yet, with what the active run makes of them."""
