"""Recall by meaning: a small local model turns passages and questions into vectors.

It needs the `semantic` extra, and runs only once the user has chosen a model. The exception is
`index.forget` (`Memory.forget_vectors`), which needs neither: call it after a redaction, to remove the
vectors of the text that is gone.
"""
