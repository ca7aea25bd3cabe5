"""Enforce the guards: gather the rules and the changes, and have the engine judge them."""
