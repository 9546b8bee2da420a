"""Auditing a workspace: predictions to judge by, the findings, and what people decide about them."""
