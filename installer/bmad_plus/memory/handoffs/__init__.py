"""Handoffs between sessions, and the steps that they leave open."""
