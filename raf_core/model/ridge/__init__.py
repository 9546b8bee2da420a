"""The ``live`` recipe: kernel ridge regression over a frozen encoder, refitted in closed form on every edit."""
