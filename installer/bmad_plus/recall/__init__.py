"""Search over notes and journal events."""
