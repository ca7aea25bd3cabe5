"""Check the notes and say what needs attention."""
