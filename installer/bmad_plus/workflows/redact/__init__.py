"""Remove a secret from everything that the tool wrote. Nothing else in the tool destroys text."""
