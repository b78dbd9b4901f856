"""Tokens, terms and decoding. No I/O."""
