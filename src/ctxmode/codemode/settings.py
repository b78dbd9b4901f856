"""The [codemode] settings."""

from typing import Annotated

import msgspec

from ctxmode.codemode.tools.builtin import BashGrant
from ctxmode.codemode.tools.tool import Rules

_Count = Annotated[int, msgspec.Meta(gt=0, le=1 << 30)]
_Seconds = Annotated[float, msgspec.Meta(gt=0, le=1e6)]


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
