"""One disposable catalogue of entries."""
