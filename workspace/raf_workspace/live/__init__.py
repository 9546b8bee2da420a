"""The live parser: that of the workspace as it is now, which needs no run."""
