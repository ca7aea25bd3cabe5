"""Render packs, plan the changes to a project, and apply or undo them."""
