"""End a session: write its handoff, and bring `context.md` up to date."""
