"""PDF, docx and xlsx files, as text."""


def extract(content: bytes) -> tuple[str, str] | None:
    """Return a document's text and its format, or None when the bytes are not a document."""
    return None
