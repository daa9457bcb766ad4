"""Scoring: the fitted model, its file and its explanations. No network, no scikit-learn."""
