"""Compare what is wanted, what was last written and what is there, and decide each change."""
