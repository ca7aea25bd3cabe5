"""One disposable catalogue of every source's entries. All reading goes through it, and all SQL is here."""
