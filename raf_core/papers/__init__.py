"""The two published models, Retrieve-and-Fill and Span Pointer Networks, and what they share."""
