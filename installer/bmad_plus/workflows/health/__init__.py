"""The health of the notes: what each file holds, and what needs a look."""
