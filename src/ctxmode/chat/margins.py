"""Reads what a provider reports, and corrects our count of its tokens from it."""

import re
from typing import Any

from msgspec.structs import replace

from ctxmode.chat.formats.messages import Json
from ctxmode.chat.log.events import Calibrated, Usage

_SAME_TOKENIZER = re.compile(r"(?:^|[/:])(?:gpt-(?:4o|4\.\d|[5-9]|oss)|chatgpt|o[1-9]\b|codex)")
_MARGIN, _SAFETY, _WIDEST = 1.25, 1.03, 4.0
_LOWEST_CEILING = 128
_OVERFLOW = re.compile(
    "context[_ ]length[_ ]exceeded|maximum (?:context|prompt|model) length|(?:prompt|input) (?:is )?too long"
    "|exceeds? (?:the )?context (?:limit|window)|exceeds the available context size|exceed_context_size"
    "|range of input length|exceeded model token limit|input token count.{0,40}exceeds the maximum"
    "|(?:longer|greater) than the (?:model'?s )?context length|context (?:window exceeds|length is only)"
    "|reduce the length of the messages|request_too_large",
    re.IGNORECASE,
)
_LIMIT = re.compile(r"(?:context length is |context size \(|\d(?: tokens)? > )(\d{1,9})")
_PROMPT = re.compile(
    r"(?:resulted in |too long: |context limit: |request \()(\d{1,9})|\((\d{1,9}) in the mes"
)
_REPLY = re.compile(r"\+ (\d{1,9}) >|(?<!\d)(\d{1,9}) in the completion")


def first_guess(model: str, format: str, *, is_exact: bool) -> Calibrated:
    is_ours = bool(_SAME_TOKENIZER.search(model)) if model else format != "anthropic"
    return Calibrated(model, 1.0 if is_exact or is_ours else _MARGIN)


def read_usage(usage: Json) -> Usage:
    def number(table: Any, *names: str) -> int:
        values = (table.get(name) for name in names if isinstance(table, dict))
        return next((value for value in values if isinstance(value, int) and value > 0), 0)

    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details")
    read, written = number(usage, "cache_read_input_tokens"), number(usage, "cache_creation_input_tokens")
    # Anthropic alone leaves its cache's tokens out of `input_tokens`.
    total = number(usage, "prompt_tokens") or number(usage, "input_tokens") + read + written
    cached = read or number(details, "cached_tokens") or number(usage, "prompt_cache_hit_tokens")
    written = written or number(details, "cache_write_tokens", "cache_creation_input_tokens")
    return Usage(total, cached, written, number(usage, "completion_tokens", "output_tokens"), 1)


def is_several_prompts(usage: Json) -> bool:
    """A provider that runs its own tools sums every pass, which says nothing of how it counts ours."""
    runs = usage.get("server_tool_use")
    return isinstance(runs, dict) and any(runs.values())


def corrected(known: Calibrated, counted: int, reported: int) -> Calibrated:
    """A short request is mostly the provider's own framing, so it weighs little. A margin narrows slowly."""
    seen = (reported * _SAFETY + 100 * known.margin) / (counted + 100)
    margin = seen if seen > known.margin else known.margin + (seen - known.margin) * min(counted / 1000, 0.5)
    # No model's limit is so low: something else was wrong, and a reply shows that it has passed.
    ceiling = known.ceiling if known.ceiling >= _LOWEST_CEILING else 0
    return replace(known, margin=round(min(max(margin, 1.0), _WIDEST), 3), ceiling=ceiling)


def is_overflow(error: str) -> bool:
    return bool(_OVERFLOW.search(error))


def after_overflow(known: Calibrated, counted: int, error: str) -> Calibrated:
    """Aim under the limit that the error names, or else well under what was sent."""
    limit, prompt, reply = (_number_in(error, pattern) for pattern in (_LIMIT, _PROMPT, _REPLY))
    if reply >= limit > 0:
        return known  # the reply alone is too long, which no window mends
    share = 0.85 * (limit - reply) / prompt if prompt > limit - reply > 0 else 0.6
    return replace(known, ceiling=max(int(counted * share), 1))


def _number_in(error: str, pattern: re.Pattern[str]) -> int:
    found = pattern.search(error)
    return int("".join(found.groups(""))) if found else 0
