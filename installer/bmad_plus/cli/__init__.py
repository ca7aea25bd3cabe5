"""The command line: the only layer, with serve, that prints, prompts or exits."""
