"""A folder for each way to train a parser."""
