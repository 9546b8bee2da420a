"""The ``span-pointer`` recipe: Span Pointer Networks (Shrivastava et al. 2021)."""
