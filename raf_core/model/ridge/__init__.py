"""The ridge: two kernel regressions, of intents and of tags, fitted in closed form after every edit."""
