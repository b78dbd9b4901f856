"""Logs that are too large to read closely. The limits are lowered, so that these are small."""

import random
import string
import tracemalloc

import pytest

from ctxmode.modes.digest.answering import scanning
from ctxmode.readers import skim
from ctxmode.sources import library
from ctxmode.text import pieces
from ctxmode.types import Metadata

LINES = 20_000


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(pieces, "_PIECE_SIZE", 1 << 15)
    monkeypatch.setattr(scanning, "_MATCHED_ROWS", 400)
    for name, rows in {"_WHOLE_LINES": 100, "_NEW_ROWS": 600, "_CONTEXT_ROWS": 400, "_END_ROWS": 100}.items():
        monkeypatch.setattr(skim, name, rows)


def log(routine, odd):
    return "\n".join(f"2024-03-01 10:00:{n % 60:02} {odd.get(n) or routine(n)}" for n in range(1, LINES + 1))


def served(number):
    return f"INFO served order {number * 7 + 100_000} in {number % 90 + 1} ms"


def with_a_name(number):
    name = "".join(random.Random(number).choices(string.ascii_lowercase[6:], k=9))
    return f"ERROR no such user {name}" if number % 3 == 0 else f"INFO hello to {name}"


def test_lines_that_are_skipped_are_counted(workspace):
    text = workspace.slice(log(served, {9000: "ERROR the disk is full"}).encode()).text
    assert "the disk is full" in text
    assert f"[×{LINES - 1} like this, to line {LINES}]" in text


def test_a_rare_alarm_is_found_among_lines_that_all_differ(workspace):
    text = workspace.slice(log(with_a_name, {12_345: "FATAL pool: out of memory"}).encode()).text
    assert "out of memory" in text
    assert "+ patterns" in text and "+ like this" in text


@pytest.mark.parametrize(
    ("routine", "odd", "question"),
    [
        (served, "INFO served order 424242 in 5 ms", "how long did order 424242 take?"),
        (served, "INFO served order 170001 in 9000 ms", "which order was the slowest?"),
        (with_a_name, "INFO hello to margaret", "when was margaret greeted?"),
        (with_a_name, "INFO hello to 資料庫", "资料库"),
    ],
)
def test_a_question_finds_a_line_that_is_like_the_rest(workspace, routine, odd, question):
    content = log(routine, {1: "INFO 資料 倉庫", 12_345: odd}).encode()
    assert odd in workspace.slice(content, question).text


def test_the_last_match_is_found(workspace):
    odd = {number: f"INFO refreshed the cache, {number} keys" for number in range(50, 15_000, 10)}
    text = workspace.slice(log(served, odd).encode(), "when was the cache last refreshed?").text
    assert "14990 keys" in text


def test_standard_error_survives_however_routine_it_is(workspace):
    source = workspace.capture(log(served, {}), Metadata(stderr=((7000, 7001),)))
    text = workspace.slice(source).text
    assert served(7000) in text and served(7001) in text


def test_a_match_is_found_far_along_one_line(workspace, monkeypatch):
    monkeypatch.setattr(skim, "_WHOLE_BYTES", 100)
    content = log(served, {12_345: "INFO 退款 refunded order 7"}).replace("\n", " ").encode()
    cut = workspace.slice(content, "which order was refunded?")
    assert "refunded order 7" in cut.text
    for unit in cut.data["units"]:
        assert unit["text"] in workspace.slice(cut.handle, lines=unit["lines"]).text


@pytest.mark.parametrize("question", [None, "order 424242"])
def test_a_log_is_never_copied(workspace, monkeypatch, question):
    monkeypatch.setattr(library, "_WORTH_A_THREAD", 1 << 30)  # or its reserve would hide a copy
    workspace.slice(log(served, {}).encode(), question)  # loads what is needed
    content = (f"2024-03-01 10:00:00 INFO {'served 😀 ' * 20}\r\n" * 80_000).encode()
    tracemalloc.start()
    try:
        workspace.slice(content, question)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.2 * len(content)  # the compressor reserves its size, and never touches most of it
