"""The one store of predictions, which scores, pins, maps, the audit and the inbox all read."""
