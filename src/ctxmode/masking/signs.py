"""Whether a short output may hold something that a mode hides, told without loading any mode.

A mode that redacts keeps a `signs.txt` in its folder, with a word on each line.
"""

import os

_MODES_FOLDER = os.path.join(os.path.dirname(os.path.dirname(__file__)), "modes")


def may_need_redaction(command: str, output: bytes) -> bool:
    """True for JSON with one of the modes' words, and for any part of JSON, as its words may be cut off."""
    is_part_of_json = b'":' in output and not output.lstrip().startswith((b"{", b"["))
    if is_part_of_json or ".json" in command:
        return True
    return b"{" in output and any(word in output for word in _modes_words())


def _modes_words() -> list[bytes]:
    words = []
    for mode in os.listdir(_MODES_FOLDER):
        path = os.path.join(_MODES_FOLDER, mode, "signs.txt")
        if os.path.isfile(path):
            with open(path, "rb") as file:
                words += file.read().split()
    return words
