"""The memory that projects share: find it, create it and link to it."""
