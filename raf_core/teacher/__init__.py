"""The teacher: a language model that writes and labels examples. No parser needs it."""
