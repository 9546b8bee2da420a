"""Reading and writing data files, a module per format."""
