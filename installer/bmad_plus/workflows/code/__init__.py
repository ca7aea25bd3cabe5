"""Notes and the code that they are about: their paths, and whether the code has drifted from them."""
