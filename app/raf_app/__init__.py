"""Front ends: the command, the HTTP service and the pages."""
