"""The projects and exports of assistant platforms."""
