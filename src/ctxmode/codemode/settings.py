"""The [codemode] settings, and a script's own first line."""

import re
from typing import Annotated

import msgspec

from ctxmode.errors import BadInput, TooLarge
from ctxmode.toolsets.builtin import BashGrant
from ctxmode.toolsets.tool import Rules

_Count = Annotated[int, msgspec.Meta(gt=0, le=1 << 30)]
_Seconds = Annotated[float, msgspec.Meta(gt=0, le=1e6)]
MAX_SCRIPT = 1 << 20  # characters


class CodemodeSettings(Rules, frozen=True):
    bash: BashGrant = "confined"
    timeout: _Seconds = 60
    max_timeout: _Seconds = 600
    """The most that a script may ask for itself."""
    max_budget: _Count = 25_000
    memory_mb: Annotated[int, msgspec.Meta(ge=8, le=1 << 16)] = 256
    max_calls: _Count = 10_000
    parallel: _Count = 16
    max_output: _Count = 16 << 20
    """In characters."""


class Options(msgspec.Struct, forbid_unknown_fields=True):
    max_output_tokens: _Count | None = None
    timeout_ms: Annotated[float, msgspec.Meta(gt=0)] | None = None


def unfenced(code: str) -> str:
    """Models wrap code in a Markdown fence. Its lines keep their numbers."""
    found = re.fullmatch(r"(\s*+)```\w*+[ \t]*+(\r?\n.*\n)[ \t]*+```", code.rstrip(), re.DOTALL)
    return found[1] + found[2] if found else code


def read_options(code: str) -> Options:
    if len(code) > MAX_SCRIPT:
        raise TooLarge(f"The script has {len(code):,} characters, and the limit is {MAX_SCRIPT:,}.")
    found = re.match(r"\s*//[ \t]*@options:(.*)", code)
    try:
        return msgspec.json.decode(found[1].encode("utf-8", "replace"), type=Options) if found else Options()
    except msgspec.DecodeError as error:
        example = '// @options: {"max_output_tokens": 2000, "timeout_ms": 120000}'
        raise BadInput(f"The script's options are wrong: {error}. Write: {example}") from None
