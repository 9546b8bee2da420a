"""From scores of words and of scenarios' parts to ranked, well-formed frames."""
