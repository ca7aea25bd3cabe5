"""The rules by which a note file is cut into entries. `notes.parse` is the way in."""
