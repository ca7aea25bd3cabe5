"""Guards: rules and actions in, breaches out. Nothing here reads a file or runs a program."""
