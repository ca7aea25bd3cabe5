"""Each thing that one can do with notes."""
