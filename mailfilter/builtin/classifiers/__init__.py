"""The built-in classifiers."""
