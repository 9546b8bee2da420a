"""Home Assistant's sentences, rules, lists and tests: its repository, or a folder of custom sentences."""
