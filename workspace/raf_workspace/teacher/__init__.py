"""Planning what to ask the teacher, asking it, and what becomes of its answers."""
