import random

import numpy as np
import pytest

from ctxmode.readers import blocks, log
from ctxmode.readers import skim as skimming
from ctxmode.readers.output import read_output
from ctxmode.readers.patterns import shapes
from ctxmode.readers.rows import read_rows
from ctxmode.readers.skim import skim
from ctxmode.text import pieces, ranges
from ctxmode.text.source import Source
from ctxmode.types import Unit


@pytest.fixture
def source():
    generator = random.Random(0)
    forms = ["", "  ", "served {}", "served {}", "long {:04} " + "word " * 150]
    made = [generator.choice(forms).format(n) for n in range(1, 5000)]
    made[2490:2490] = ["the disk is full"]
    return Source("\r\n".join(made).encode())


def all_units(table):
    return table.units(np.arange(len(table.texts)))


def test_a_small_sources_rows_are_all_its_rows(source):
    assert all_units(read_rows(skim(source))) == ranges.rows(Unit(source.text, 1, len(source.lines)), 320)


def test_a_skim_keeps_what_is_new_with_its_context_and_counts_the_rest(source, monkeypatch):
    whole = read_output(source)
    monkeypatch.setattr(skimming, "_WHOLE_LINES", 0)
    monkeypatch.setattr(skimming, "_END_ROWS", 500)
    skimmed = read_output(source)
    assert len(skimmed.texts) < len(whole.texts) / 3
    assert skimmed.table.is_complete
    assert skimmed.pattern_counts().tolist() == whole.pattern_counts().tolist()
    assert skimmed.pattern_ends().tolist() == whole.pattern_ends().tolist()
    assert all(unit.text == ranges.unit_of(source.lines, unit.lines).text for unit in skimmed.rows)
    wanted = {
        number for number in (*range(2450, 2530), *range(4600, 5001)) if source.lines[number - 1].strip()
    }
    assert wanted <= set(skimmed.table.lines.tolist())


@pytest.mark.parametrize("seed", range(40))
def test_the_parts_of_long_lines_have_their_own_ranges(seed, monkeypatch):
    monkeypatch.setattr(pieces, "_PIECE_SIZE", 90)
    monkeypatch.setattr(pieces, "_LONGEST_WHOLE_LINE", 100)
    monkeypatch.setattr(pieces, "_BREAK_REACH", 5)
    monkeypatch.setattr(blocks, "_LONGEST_STRETCH", 30)
    monkeypatch.setattr(skimming, "_WHOLE_LINES", 0)
    generator = random.Random(seed)
    weights = [40, 40, 10, 10, 1, generator.choice([0, 3])]
    text = "".join(generator.choices(["a", "错", "😀", " ", "\n", "\r\n"], weights, k=2000))
    source = Source(text.encode())
    units = all_units(read_rows(skim(source)))
    assert all(unit.text == ranges.unit_of(source.lines, unit.lines).text for unit in units)
    assert "".join("".join(unit.text for unit in units).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("took 0.5 s at 0:10", "took 12.25 s at 11:59", True),
        ("commit 0a1b2c3d4e", "commit ffe09a77b1", True),
        ("0 failed", "3 failed", False),
        ("exited with 0.", "exited with 1.", False),
        ('"GET /" 200 9', '"GET /" 502 9', False),
    ],
)
def test_a_shape_keeps_only_the_numbers_that_change_its_meaning(first, second, is_same):
    assert (len(set(shapes([first, second]))) == 1) == is_same


def test_a_log_that_is_decoded_in_parts_keeps_its_line_numbers(source, monkeypatch):
    monkeypatch.setattr(log, "_DECODED_AT_ONCE", 5000)
    units = log.read_log(source).units
    assert all(unit.text == ranges.unit_of(source.lines, unit.lines).text for unit in units)
    assert "\n".join(unit.text for unit in units).split() == source.text.split()
