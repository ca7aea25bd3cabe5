"""Answer a question from the catalogue."""
