"""Find a user's projects, and keep their cards in the global brain."""
