"""How well a run does: scores, comparisons, mistakes and abstaining."""
