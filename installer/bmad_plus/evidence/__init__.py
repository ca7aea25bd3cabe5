"""The journal, pattern scores, verified tasks and their receipts."""
