"""A lasting memory for coding assistants. The command line is public; these modules are private."""

__version__ = "0.3.0"
