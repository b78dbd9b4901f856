"""The [codemode] settings."""

from typing import Annotated

from msgspec import Meta

from ctxmode.codemode.tools.builtin import BashGrant
from ctxmode.codemode.tools.tool import LONGEST_TIMEOUT, MB, Rules

_Count = Annotated[int, Meta(gt=0, le=2**30)]
_Seconds = Annotated[float, Meta(gt=0, le=LONGEST_TIMEOUT)]


class CodemodeSettings(Rules, frozen=True):
    """What a script may call, and its limits."""

    bash: BashGrant = "confined"
    timeout: _Seconds = 60
    max_timeout: _Seconds = 600
    """The most that a script may ask for itself."""
    max_budget: _Count = 25_000
    memory_mb: Annotated[int, Meta(ge=8, le=2**16)] = 256
    max_calls: _Count = 10_000
    parallel: _Count = 16
    max_output: _Count = 16 * MB
    """In characters."""
