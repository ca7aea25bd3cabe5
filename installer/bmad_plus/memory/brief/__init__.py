"""The summary with which a session starts."""
