"""The built-in parts: a plugin like any other."""
