"""Finds secrets and personal data in text, and hides them. No I/O."""
