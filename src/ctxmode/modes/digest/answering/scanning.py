"""What is worth reading of a large output for a question: the best matches in each block of it."""

import numpy as np
from numpy.typing import NDArray

from ctxmode.modes.digest.answering.clues import clues_of
from ctxmode.modes.digest.answering.evidence import LINE, surprise, unit_scores
from ctxmode.modes.digest.answering.leads import fair_matches
from ctxmode.modes.digest.answering.matching import as_searched, roots_of
from ctxmode.ranking.question import Question
from ctxmode.ranking.scoring import Scores
from ctxmode.readers.blocks import Block, blocks_of
from ctxmode.readers.patterns import Marks, Numbers, occurrence
from ctxmode.readers.signs import sample
from ctxmode.readers.skim import LONGEST_ROW, Skim, skim
from ctxmode.readers.substrings import as_arrays
from ctxmode.text.literals import find_literals
from ctxmode.text.source import Source
from ctxmode.types import Unit

_MATCHED_ROWS = 10_000  # shared out among the blocks
_FEWEST_IN_BLOCK = 2
_REPEAT_POWER = 0.3
_INSIDE = 0.4  # what a root counts for inside a word, or as the start of a longer number
_IS_DIGIT = np.array([code in b"0123456789" for code in range(256)])
_IS_LETTER = np.array([bytes([code]).isalpha() for code in range(256)])


def skim_for(source: Source, question: Question) -> Skim:
    """As `skim`, with the lines that may answer a question."""
    roots = roots_of(clues_of(question), sample(source))
    indices: list[int] = []
    units: list[Unit] = []
    extremes: list[int] = []
    for block in blocks_of(source):
        scores = _rough_scores(block, roots)
        if question.extreme:
            extremes += (block.first + _extremes(block, scores, question)).tolist()
        best = np.sort(_ranked(scores)[: _share_of(block, source)])
        indices += (block.first + best).tolist()
        units += map(Unit, block.texts(best))
    leading = [indices[place] for place in _ranked(unit_scores(units, question))]
    return skim(source, wanted=indices + extremes, leading=leading)


def _share_of(block: Block, source: Source) -> int:
    """How many of its stretches may be read."""
    rows = _MATCHED_ROWS * len(block.text) / len(source.buffer)
    rows_of_stretch = max(len(block.text) / len(block.lines) / LONGEST_ROW, 1)
    return max(int(rows / rows_of_stretch), _FEWEST_IN_BLOCK)


def _rough_scores(block: Block, roots: dict[str, int]) -> Scores:
    """Each stretch's evidence, by the roots that it holds and how rare they are in this block."""
    if not roots:
        return np.zeros(len(block.lines))
    text = as_searched(block.text)
    found, starts, ends = as_arrays(find_literals(text, tuple(roots)))
    codes = np.frombuffer(b" %b " % text, np.uint8)
    is_inside = _are_joined(codes[starts], codes[starts + 1], _IS_LETTER)
    is_inside |= _are_joined(codes[starts], codes[starts + 1], _IS_DIGIT)
    is_inside |= _are_joined(codes[ends], codes[ends + 1], _IS_DIGIT)

    kinds = 2 * found + is_inside
    evidence = surprise(len(text) / np.bincount(kinds)[kinds], LINE) * np.where(is_inside, _INSIDE, 1)
    # A phrase hides its words from the search, so it counts for each of them.
    evidence *= np.array([root.count(" ") + 1 for root in roots])[found]
    clues = np.array(list(roots.values()))[found]
    stretches = block.starts.searchsorted(starts, "right") - 1
    pairs, places = np.unique(clues * len(block.lines) + stretches, return_inverse=True)
    best = np.zeros(len(pairs))
    np.maximum.at(best, places, evidence)
    return np.bincount(pairs % len(block.lines), best, len(block.lines)).astype(np.float64)


def _are_joined(left: NDArray[np.uint8], right: NDArray[np.uint8], is_of_class: Marks) -> Marks:
    joined: Marks = is_of_class[left] & is_of_class[right]
    return joined


def _ranked(scores: Scores) -> Numbers:
    """The matches, best first. Of those that match in one way, the first and the last come first."""
    found = np.flatnonzero(scores)
    _, groups = np.unique(scores[found], return_inverse=True)
    repeats = np.minimum(occurrence(groups), occurrence(groups[::-1])[::-1])
    return found[np.argsort(-scores[found] / (1 + repeats) ** _REPEAT_POWER, kind="stable")]


def _extremes(block: Block, scores: Scores, question: Question) -> Numbers:
    from ctxmode.modes.digest.answering.extremes import extremes  # its patterns are slow to compile

    units = [Unit(text) for text in block.texts(np.arange(len(block.lines)))]
    return np.array(extremes(units, question, fair_matches(scores)), np.intp)
