"""Every word list, and the cutting of text into search terms."""
