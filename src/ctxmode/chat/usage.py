"""Reads what a provider reports, and corrects our count of its tokens from it."""

import re

from msgspec.structs import replace

from ctxmode.chat.formats.messages import Json
from ctxmode.chat.log.events import Calibrated, Usage

_O200K_MODELS = re.compile(r"(?:^|[/:])(?:gpt-(?:4o|4\.\d|[5-9]|oss)|chatgpt|o[1-9]\b|codex)")
_FIRST_MARGIN = 1.25  # for any other tokenizer
_WIDEST_MARGIN = 4.0  # no tokenizer differs more, so a higher report counts something else too
_SAFETY = 1.03
_KNOWN_MARGIN_WEIGHT = 100  # in tokens. A short request is mostly the provider's framing, so it weighs little
_NARROWING_TOKENS = 1000  # a margin narrows by the share that a request has of this,
_FASTEST_NARROWING = 0.5  # and at most by this share of the way
_LOWEST_CEILING = 128
_SHARE_OF_NAMED_LIMIT = 0.85
_SHARE_OF_REFUSED_REQUEST = 0.6

_SERVER_TOOLS = (
    *("web_search", "web_fetch", "file_search", "tool_search", "code_interpreter", "code_execution"),
    *("image_generation", "mcp", "advisor", "program", "server_tool_use"),
)
"""How the types of tools that a provider runs itself begin, and those of their calls."""

_OVERFLOW = re.compile(
    "|".join(
        [
            "context[_ ]length[_ ]exceeded",
            "maximum (?:context|prompt|model) length",
            "(?:prompt|input) (?:is )?too long",
            "exceeds? (?:the )?context (?:limit|window)",
            "exceeds the available context size",
            "exceed_context_size",
            "range of input length",
            "exceeded model token limit",
            "input token count.{0,40}exceeds the maximum",
            "(?:longer|greater) than the (?:model'?s )?context length",
            "context (?:window exceeds|length is only)",
            "reduce the length of the messages",
            "request_too_large",
        ]
    ),
    re.IGNORECASE,
)
# Where such an error gives the model's limit, the prompt's size and the reply's.
_LIMIT = re.compile(r"(?:context length is |context size \(|\d(?: tokens)? > )(\d{1,9})")
_PROMPT = re.compile(
    r"(?:resulted in |too long: |context limit: |request \()(\d{1,9})|\((\d{1,9}) in the mes"
)
_REPLY = re.compile(r"\+ (\d{1,9}) >|(?<!\d)(\d{1,9}) in the completion")


def first_guess(model: str, format: str, *, is_exact: bool) -> Calibrated:
    """The margin before the model has reported anything. `is_exact` says that the app gave a counter."""
    is_o200k = bool(_O200K_MODELS.search(model)) if model else format != "anthropic"
    return Calibrated(model, 1.0 if is_exact or is_o200k else _FIRST_MARGIN)


def read_usage(usage: Json) -> Usage:
    """Any provider's `usage`, as one request's."""
    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details")
    read = _tokens(usage, "cache_read_input_tokens")
    written = _tokens(usage, "cache_creation_input_tokens")
    return Usage(
        # Anthropic alone leaves its cache's tokens out of `input_tokens`.
        input=_tokens(usage, "prompt_tokens") or _tokens(usage, "input_tokens") + read + written,
        cached=read or _tokens(details, "cached_tokens") or _tokens(usage, "prompt_cache_hit_tokens"),
        written=written or _tokens(details, "cache_write_tokens", "cache_creation_input_tokens"),
        output=_tokens(usage, "completion_tokens", "output_tokens"),
        requests=1,
    )


def has_server_tools(items: object) -> bool:
    """Whether a request's tools, or a reply's output, include a tool that the provider runs itself."""
    if not isinstance(items, list):
        return False
    for item in items:
        if not isinstance(item, dict):
            continue
        # The proxy lists a request's other fields as tools, each under its own key.
        kinds = [str(item["type"])] if "type" in item else list(item)
        if any(kind.startswith(_SERVER_TOOLS) for kind in kinds):
            return True
    return False


def is_several_prompts(usage: Json) -> bool:
    """A provider that runs tools or compacts sums every pass, which says nothing of how it counts ours."""
    runs = usage.get("server_tool_use")
    if isinstance(runs, dict) and any(runs.values()):
        return True
    iterations = usage.get("iterations")
    return isinstance(iterations, list) and len(iterations) > 1


def corrected(known: Calibrated, *, counted: int, reported: int, may_widen: bool) -> Calibrated:
    """The calibration after a reply. A margin widens at once, and narrows slowly.

    Args:
        known: The calibration so far.
        counted: The request's tokens by our count.
        reported: Its tokens by the provider's.
        may_widen: False when the report may include text that we never sent, such as a search's results.
    """
    weighted = reported * _SAFETY + known.margin * _KNOWN_MARGIN_WEIGHT
    observed = weighted / (counted + _KNOWN_MARGIN_WEIGHT)
    margin = known.margin
    if observed < margin:
        margin += (observed - margin) * min(counted / _NARROWING_TOKENS, _FASTEST_NARROWING)
    elif may_widen and observed <= _WIDEST_MARGIN:
        margin = observed
    # No model's limit is so low: something else was wrong, and a reply shows that it has passed.
    ceiling = known.ceiling if known.ceiling >= _LOWEST_CEILING else 0
    return replace(known, margin=round(max(margin, 1.0), 3), ceiling=ceiling)


def is_overflow(error: str) -> bool:
    """Whether a provider's error says that the request was too long."""
    return bool(_OVERFLOW.search(error))


def after_overflow(known: Calibrated, counted: int, error: str) -> Calibrated:
    """Aim under the limit that the error names, or else well under what was sent."""
    limit = _number_in(error, _LIMIT)
    prompt = _number_in(error, _PROMPT)
    room = limit - _number_in(error, _REPLY)
    if limit and room <= 0:
        return known  # the reply alone is too long, which no window mends
    share = _SHARE_OF_REFUSED_REQUEST
    if prompt > room > 0:
        share = _SHARE_OF_NAMED_LIMIT * room / prompt
    return replace(known, ceiling=max(int(counted * share), 1))


def _tokens(table: object, *names: str) -> int:
    """The first of these fields that holds a count above 0."""
    if not isinstance(table, dict):
        return 0
    for name in names:
        value = table.get(name)
        if isinstance(value, int) and value > 0:
            return value
    return 0


def _number_in(error: str, pattern: re.Pattern[str]) -> int:
    found = pattern.search(error)
    return int("".join(found.groups(""))) if found else 0
