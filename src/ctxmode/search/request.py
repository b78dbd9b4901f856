"""One search, as its caller gave it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ctxmode.errors import BadInput
from ctxmode.types import Metadata

MAX_HITS = 10_000


@dataclass(frozen=True, kw_only=True)
class SearchRequest:
    """See `Workspace.search`."""

    text: str
    limit: int
    where: Mapping[str, object]
    terms: tuple[str, ...]
    archived: bool
    may_show: Callable[[Metadata], bool]
    explain: bool = False
    as_code: bool = True
    """Whether a project's source comes before its docs and tests."""

    def __post_init__(self) -> None:
        if not 1 <= self.limit <= MAX_HITS:
            raise BadInput(f"A search's limit is from 1 to {MAX_HITS}, not {self.limit}.")
