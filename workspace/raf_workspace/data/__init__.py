"""Reading and editing examples, labels and scenarios; import and export."""
