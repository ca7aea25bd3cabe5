"""What the commands share: the console, prompts, the wizard and options."""
