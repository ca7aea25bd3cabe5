"""All that differs between coding assistants."""
