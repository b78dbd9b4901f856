"""What the agent mode saves of a coding agent's bill, replayed on Claude Code's or Pi's transcripts.

saved: of input and output together, under Anthropic's cache prices, against sending the whole history.
calls_seen, edits_seen: the share for which all that was copied from earlier calls and results (names, and an
edit's old lines) was still in the window. A miss is charged one more request, and the text that it needed.
dearer: the share of conversations that cost over 2% more. No model runs, so task success is not measured.
"""

import json
import re
from collections import Counter
from functools import lru_cache
from itertools import accumulate, count
from pathlib import Path
from typing import NamedTuple

from agent_sessions import conversations
from common import parser, report

from ctxmode import ContextManager
from ctxmode.text.decoding import valid
from ctxmode.text.tokens import count_tokens

BUDGET = 1_000_000
FEWEST_REQUESTS = 5
DEARER = 1.02
READ_BACK_TOOL_TOKENS = 150
# Prices, in uncached input tokens.
CACHE_READ_PRICE = 0.1
OUTPUT_PRICE = 5
# Claude's tokens, fitted to the usage in transcripts.
TOKENS_AN_O200K = {"text": 1.17, "thinking": 1.48, "tool_use": 1.29, "tool_result": 1.22}
LINE_NUMBER_TOKENS = 3.62
TOOL_FRAME_TOKENS = 46

SHORTEST_NAME = 6
SHORTEST_LINE = 12
OLD_TEXT_ARGUMENTS = ("old_string", "oldText")
REMEMBERED_TEXTS = 50_000
COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
LINE_NUMBER = re.compile(r"^ *\d+[→\t]", re.MULTILINE)
WORD = re.compile(
    r"""
      [A-Za-z_][\w-]* (?:\.[a-z]{1,4}\b)?  # an identifier, or a file's name
    | \b[0-9][0-9a-f]{6,}\b                # a hash
    """,
    re.VERBOSE,
)
HARD_TO_GUESS = re.compile(r"[a-z][A-Z]|\w[_.]\w|\d")  # camelCase, snake_case, a dot or a digit
MARGIN = re.compile(
    r"""^(?:
      \s*\d+[→\t]            # a read's line number
    | (?:\S+?[:-])? \d+[:-]  # grep's path and line number
    | [+-]                   # a diff's sign
    )""",
    re.VERBOSE,
)


class Cache(NamedTuple):
    """One of the provider's offers."""

    seconds: int
    write_price: float
    control: dict


FIVE_MINUTES = Cache(300, 1.25, {"type": "ephemeral"})
AN_HOUR = Cache(3600, 2, {"type": "ephemeral", "ttl": "1h"})


class Block(NamedTuple):
    """A message's block, as far as it decides price and caching."""

    kind: str
    text: str


class Prompt(NamedTuple):
    """A request's history. Each breakpoint is the number of blocks up to it."""

    blocks: list[Block]
    breakpoints: list[int]


def text_of(raw):
    if raw["type"] == "tool_use":
        values = raw["input"].values()
        return "\n".join(value if isinstance(value, str) else json.dumps(value) for value in values)
    content = raw.get("text") or raw.get("thinking") or raw.get("content") or ""
    return content if isinstance(content, str) else "\n".join(map(text_of, content))


def blocks_of(content):
    return [Block(raw["type"], text_of(raw)) for raw in content]


@lru_cache(REMEMBERED_TEXTS)
def tokens_of(block):
    text, line_numbers = LINE_NUMBER.subn("", block.text)
    tokens = TOKENS_AN_O200K[block.kind] * count_tokens(valid(text)) + LINE_NUMBER_TOKENS * line_numbers
    return tokens + TOOL_FRAME_TOKENS if block.kind.startswith("tool") else tokens


def names_in(text):
    words = WORD.findall(COLOUR.sub("", text))
    return {word for word in words if len(word) >= SHORTEST_NAME and HARD_TO_GUESS.search(word)}


@lru_cache(REMEMBERED_TEXTS)
def facts_in(text):
    """What a later call might copy: names, and whole lines."""
    lines = (MARGIN.sub("", line.strip()).strip() for line in COLOUR.sub("", text).split("\n"))
    return names_in(text) | {line for line in lines if len(line) >= SHORTEST_LINE}


def missing_from(blocks, facts):
    for block in reversed(blocks):
        if not facts:
            break
        facts = facts - facts_in(block.text)
    return facts


def common_prefix_length(first, second):
    for position, (left, right) in enumerate(zip(first, second, strict=False)):
        if left != right:
            return position
    return min(len(first), len(second))


class Provider:
    """Adds up a bill. A prefix is cached at each breakpoint, and lasts from when it was last used."""

    def __init__(self, cache, *, standing, cached_at_start):
        self.bill = 0
        self._cache = cache
        self._standing = standing
        self._cached_at_start = cached_at_start
        self._last_blocks = []
        self._expiries = {}  # by a prefix's number of blocks

    def charge(self, prompt, reply, at):
        now = at.timestamp()
        unchanged = common_prefix_length(prompt.blocks, self._last_blocks)
        alive = {end: expiry for end, expiry in self._expiries.items() if end <= unchanged and expiry >= now}
        longest = max(alive, default=0)
        tokens_up_to = list(accumulate(map(tokens_of, prompt.blocks), initial=self._standing))
        read = tokens_up_to[longest] if alive else self._cached_at_start
        written = max(tokens_up_to[max(prompt.breakpoints, default=0)] - read, 0)
        uncached = tokens_up_to[-1] - read - written
        self.bill += read * CACHE_READ_PRICE + written * self._cache.write_price + uncached
        self.bill += sum(map(tokens_of, reply)) * OUTPUT_PRICE

        self._expiries = alive | dict.fromkeys([0, longest, *prompt.breakpoints], now + self._cache.seconds)
        self._last_blocks = prompt.blocks
        self._cached_at_start = 0


class Replay:
    """One conversation, sent both whole and through the agent mode."""

    def __init__(self, messages, cache):
        self._messages = messages
        self._cache = cache
        self._chat = ContextManager(max_context_len=BUDGET, mode="agent")
        self._history = []
        self._known_facts = set()
        self._serial = count()
        self._counts = Counter(conversations=1)
        standing, cached = standing_tokens(messages)
        self._whole = Provider(cache, standing=standing, cached_at_start=cached)
        self._ours = Provider(cache, standing=standing + READ_BACK_TOOL_TOKENS, cached_at_start=cached)

    def run(self):
        last_at = None
        for message in self._messages:
            if message.role == "assistant" and self._history:
                self._request(message.content, last_at)
            self._add(message)
            last_at = message.at
        is_dearer = self._ours.bill > DEARER * self._whole.bill
        self._counts.update(whole=self._whole.bill, ours=self._ours.bill, dearer=is_dearer)
        return self._counts

    def _add(self, message):
        self._chat.add_message({"role": message.role, "content": message.content}, at=message.at)
        for block in blocks_of(message.content):
            self._history.append(block)
            if block.kind.startswith("tool"):
                self._known_facts |= facts_in(block.text)

    def _request(self, reply, at):
        self._whole.charge(Prompt(list(self._history), [len(self._history)]), blocks_of(reply), at)
        window = self._window()
        missing = set()
        for raw in reply:
            if raw["type"] == "tool_use":
                missing |= self._check_call(raw, window)
        if missing:
            self._read_back(missing, window, at)
            window = self._window()
        self._ours.charge(window, blocks_of(reply), at)

    def _window(self):
        prompt = Prompt([], [])
        for message in self._chat.build(format="anthropic", cache_control=self._cache.control).messages:
            content = message["content"]
            if isinstance(content, str):
                content = [{"type": "text", "text": content}]
            for raw in content:
                prompt.blocks.append(Block(raw["type"], text_of(raw)))
                if "cache_control" in raw:
                    prompt.breakpoints.append(len(prompt.blocks))
        return prompt

    def _check_call(self, call, window):
        """Count a call that copies anything, and return what the window lacks of that."""
        old_text = "".join(str(call["input"].get(name, "")) for name in OLD_TEXT_ARGUMENTS)
        copied = (names_in(text_of(call)) | facts_in(old_text)) & self._known_facts
        missing = missing_from(window.blocks, copied)
        if copied:
            self._counts.update(calls=1, calls_seen=not missing)
        if copied and old_text:
            self._counts.update(edits=1, edits_seen=not missing)
        return missing

    def _read_back(self, missing, window, at):
        """One more request, which asks for the latest blocks that hold the most of what is missing."""
        calls = []
        results = []
        while missing:
            holder = max(reversed(self._history), key=lambda block: len(missing & facts_in(block.text)))
            missing -= facts_in(holder.text)
            id = f"read_back_{next(self._serial)}"
            calls.append(
                {"type": "tool_use", "id": id, "name": "read_back", "input": {"handle": "ctx:abcdefghijk"}}
            )
            results.append({"type": "tool_result", "tool_use_id": id, "content": holder.text})
        self._ours.charge(window, blocks_of(calls), at)
        self._chat.add_message({"role": "assistant", "content": calls}, at=at)
        self._chat.add_message({"role": "user", "content": results}, at=at)


def standing_tokens(messages):
    """Those of the first request that are not its messages, and how many of them were cached already."""
    said = 0
    for message in messages:
        if message.usage:
            standing = max(message.usage.context - said, 0)
            return standing, min(message.usage.cached, standing)
        said += sum(map(tokens_of, blocks_of(message.content)))
    return 0, 0


def main():
    options = parser(__doc__)
    options.add_argument("folder", type=Path, help="of transcripts, which are taken in their paths' order")
    options.add_argument("--start", type=int, default=0, help="the first transcript to replay, from 0")
    options.add_argument("--every", type=int, default=1)
    options.add_argument("--hour", action="store_true", help="a cache that lasts an hour, not five minutes")
    args = options.parse_args()
    total = Counter()
    for path in sorted(args.folder.rglob("*.jsonl"))[args.start :: args.every]:
        for messages in conversations(path):
            if sum(message.usage is not None for message in messages) >= FEWEST_REQUESTS:
                total.update(Replay(messages, AN_HOUR if args.hour else FIVE_MINUTES).run())
    if not total:
        options.error(f"{args.folder} has no conversation of {FEWEST_REQUESTS} requests or more")
    report(
        {
            "conversations": total["conversations"],
            "saved": 1 - total["ours"] / total["whole"],
            "calls_seen": total["calls_seen"] / max(total["calls"], 1),
            "edits_seen": total["edits_seen"] / max(total["edits"], 1),
            "dearer": total["dearer"] / total["conversations"],
        }
    )


if __name__ == "__main__":
    main()
