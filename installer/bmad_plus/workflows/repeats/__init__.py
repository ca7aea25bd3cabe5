"""Entries that say the same thing, in one project or in several."""
