"""Erase a secret from the notes and from the tool's copies of them."""
