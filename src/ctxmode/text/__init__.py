"""Tokens, terms, masking and decoding. No I/O."""
