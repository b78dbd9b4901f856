import random

import numpy as np
import pytest

from ctxmode.readers import rows
from ctxmode.readers.patterns import shapes
from ctxmode.text import ranges
from ctxmode.types import Unit


@pytest.fixture
def lines(monkeypatch):
    monkeypatch.setattr(rows, "BATCH", 250)
    monkeypatch.setattr(rows, "WHOLE_END", 500)
    generator = random.Random(0)
    forms = ["", "  ", "served {}", "served {}", "long {} " + "word " * 150]
    made = [generator.choice(forms).format(n) for n in range(1, 5000)]
    made[2490:2490] = ["the disk is full"]
    return made


def test_rows_read_in_batches_are_the_sources_rows(lines):
    table = rows.read_rows(lines)
    assert table.units(np.arange(len(table.texts))) == ranges.rows(Unit("\n".join(lines), 1, len(lines)), 320)


def test_a_skim_keeps_what_is_new_with_its_context_and_counts_the_rest(lines):
    whole = rows.read_rows(lines)
    skimmed = rows.read_rows(lines, skim=True)
    assert len(skimmed.texts) < len(whole.texts) / 3
    assert skimmed.shape_counts.tolist() == whole.shape_counts.tolist()
    assert skimmed.shape_ends.tolist() == whole.shape_ends.tolist()
    units = skimmed.units(np.arange(len(skimmed.texts)))
    assert all(unit.text == ranges.unit_of(lines, unit.lines).text for unit in units)
    wanted = {number for number in (*range(2470, 2530), *range(4600, 5001)) if lines[number - 1].strip()}
    assert wanted <= set(skimmed.lines.tolist())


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
