"""Find likely secrets in text, to mask or refuse them."""
