"""The inbox: examples that have no frame yet, with what the live parser makes of them."""
