"""Next steps and open questions, from the handoff that opens one to the handoff that closes it."""
