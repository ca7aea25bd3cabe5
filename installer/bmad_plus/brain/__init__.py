"""The memory shared between projects, and the index of those projects."""
