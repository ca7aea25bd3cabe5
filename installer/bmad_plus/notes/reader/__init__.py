"""The rules by which a note file is cut into entries. `parse.py` is the way in."""
