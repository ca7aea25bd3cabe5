"""Recall by meaning, with an optional local model."""
