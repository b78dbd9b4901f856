"""What is known of each row, as named numbers. `weights.py` says what each name means and counts for."""

import re
from typing import NamedTuple

import numpy as np

from ctxmode.modes.digest.answering.clues import Clue, Kind
from ctxmode.modes.digest.answering.evidence import LINE, Rarity, surprise
from ctxmode.modes.digest.answering.matching import find_hits
from ctxmode.modes.digest.answering.rows import Rows
from ctxmode.modes.digest.neighbours import backward, onward
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.intents import Intent
from ctxmode.ranking.question import Question
from ctxmode.ranking.scoring import Scores
from ctxmode.ranking.weights import scaled
from ctxmode.readers.patterns import Numbers, numbered, occurrence, shapes
from ctxmode.text.regexes import lazy_regex

Features = dict[str, Scores]

_DEEPEST = 6  # levels of indentation that are looked up
_NEXT_ROW = 0.7  # what a row passes on to its neighbour
_SCALE_POWER = 0.5
_KEY = lazy_regex(
    r"""
    [\s\[{+-]* (?: ["'<]? [\w./@$-]+ ["']? \s* [:=>]  # of a mapping, an element or an assignment
               | (?:\w+\ ){1,4} \w+ \ =\  )         # of a declaration
    """,
    re.VERBOSE,
)
_NUMBER = lazy_regex(r"(?<![\w.])\d")
_LITERAL = lazy_regex(r"""["']|(?<![\w.])\d""")
_HAS_WORD = lazy_regex(r"\w")
_REFERENCE = lazy_regex(
    r"""
    \s* (?: (?: import | from | use | \#include ) \   # an import
          | [-*]\ \[ .* \]\(\#                      # an entry in a table of contents
          | "\w*url":\  )                           # an API's link
    """,
    re.VERBOSE,
)
_COMMENT = lazy_regex(r"\s*(?://|/?\*[ *]|# )")


class Evidence(NamedTuple):
    """What each clue says for each row, by where it stands. A table has a row for each clue."""

    in_row: Scores
    in_key: Scores
    in_heading: Scores
    in_block: Scores
    in_section: Scores
    above: Scores
    below: Scores
    in_passage: Scores


class RowFeatures:
    """Measures some rows once, and gives their features for a whole question or for one part of it."""

    def __init__(
        self, rows: Rows, clues: list[Clue], rarity: Rarity, question: Question, *, format: str, ranking: Bm25
    ) -> None:
        self._rows = rows
        self._texts = [row.text for row in rows.units]
        self._sizes = np.fromiter(map(len, self._texts), np.intp, len(self._texts))
        self._offsets = np.array(rows.offsets)
        self._kinds = {kind: np.array([clue.kind is kind for clue in clues], bool) for kind in Kind}
        self._is_name = np.array([clue.is_name for clue in clues], bool)
        self._rarity = rarity
        self.evidence = self._gather(clues, ranking)
        self.groups = self._group()
        self._own = self._own_features(question, format)

    def of(self, clue_weights: Scores) -> Features:
        """Every feature, when each clue counts so much."""
        evidence = self.evidence
        in_record = np.maximum(evidence.in_row, evidence.in_heading)
        in_scope = np.maximum(in_record, np.maximum(evidence.in_block, evidence.in_section))
        nearby = np.maximum(evidence.in_row, np.maximum(evidence.above, evidence.below))
        # A long question has more evidence to give, but its words are not independent.
        scale = max(float((clue_weights @ in_scope).max()), 1) ** _SCALE_POWER
        weights = clue_weights / scale
        words = weights * self._kinds[Kind.WORD]
        phrases = weights * self._kinds[Kind.PHRASE]
        guesses = weights * self._kinds[Kind.GUESS]

        match = scaled(weights @ evidence.in_row)
        context = scaled(weights @ in_scope)
        is_adjacent = np.diff(self._offsets, prepend=0) <= np.roll(self._sizes, 1) + LINE
        carry = np.where(is_adjacent, _NEXT_ROW, 0.0)
        peaks = (match * context) ** 2
        follows = np.roll(onward(peaks, carry), 1) * is_adjacent
        precedes = np.roll(backward(peaks, np.roll(carry, -1)) * is_adjacent, -1)
        groups = self.groups
        ranked = np.argsort(-(match + context), kind="stable")
        repeats = np.empty(len(ranked))
        repeats[ranked] = occurrence(groups[ranked])
        key_match = scaled(weights @ evidence.in_key)
        return self._own | {
            "words_in_row": words @ evidence.in_row,
            "words_in_record": words @ in_record,
            "words_in_scope": words @ in_scope,
            "words_nearby": words @ nearby,
            "names_in_scope": (words * self._is_name) @ in_scope,
            "phrases_in_row": phrases @ evidence.in_row,
            "phrases_in_scope": phrases @ in_scope,
            "guesses_in_row": guesses @ evidence.in_row,
            "guesses_in_record": guesses @ in_record,
            "guesses_in_scope": guesses @ in_scope,
            "guesses_nearby": guesses @ nearby,
            "rarest_word": (words[:, None] * evidence.in_row).max(axis=0, initial=0),
            "rarest_guess": (guesses[:, None] * evidence.in_row).max(axis=0, initial=0),
            "passage": scaled(weights @ evidence.in_passage),
            "match": np.sqrt(match),
            "context": context,
            "asked_field": np.sqrt(key_match) * context**2,
            "follows_match": follows,
            "precedes_match": precedes,
            "inside_match": np.append(peaks, 0)[self._rows.openers],
            "repeats": np.log1p(repeats),
            "crowd": np.log(np.bincount(groups)[groups]),
        }

    def _group(self) -> Numbers:
        """A number for each row. Rows share one when they differ only in numbers and match alike."""
        held = np.concatenate([self.evidence.in_row, self.evidence.in_heading]) > 0
        signatures = numbered([column.tobytes() for column in np.packbits(held.T, axis=1)])
        row_shapes = numbered(shapes([text.replace("\n", " ") for text in self._texts]))
        return np.unique(signatures * len(row_shapes) + row_shapes, return_inverse=True)[1]

    def _gather(self, clues: list[Clue], ranking: Bm25) -> Evidence:
        rows = self._rows
        rarity = self._rarity
        count = len(self._texts)
        titles = [row.title for row in rows.units]
        distinct_titles = list(dict.fromkeys(titles))
        hits = find_hits([*self._texts, *distinct_titles], clues)
        table = rarity.table(hits, count + len(distinct_titles))
        held = table[:, :count]
        in_title = table[:, count:][:, numbered(titles)]

        key_ends = [key.end() if key else 0 for key in map(_KEY.match, self._texts)]
        is_in_key = hits.columns < np.array(key_ends + [0] * len(distinct_titles))[hits.texts]
        in_key = rarity.table(hits._replace(qualities=hits.qualities * is_in_key), table.shape[1])[:, :count]

        sections = np.array(rows.sections)
        owners = np.array(rows.owners)
        in_unit = self._within(held, owners.searchsorted(owners), owners.searchsorted(owners, "right"))
        in_section = self._within(held, sections, sections.searchsorted(sections, "right"))
        in_block, in_opener = self._from_openers(held)
        return Evidence(
            in_row=rarity.evidence(held, self._sizes),
            in_key=rarity.evidence(in_key, LINE),
            in_heading=rarity.evidence(np.maximum(in_title, in_opener), LINE),
            in_block=in_block,
            in_section=np.maximum(in_unit, in_section),
            above=self._from_nearest(held, self._offsets),
            below=self._from_nearest(held[:, ::-1], -self._offsets[::-1])[:, ::-1],
            in_passage=self._bm25(held, in_title, ranking),
        )

    def _within(self, held: Scores, starts: Numbers, ends: Numbers) -> Scores:
        """The evidence of each row's range of rows."""
        totals = np.pad(held.cumsum(axis=1), ((0, 0), (1, 0)))
        qualities = np.minimum(totals[:, ends] - totals[:, starts], self._rarity.best_quality[:, None])
        sizes = self._offsets[ends - 1] + self._sizes[ends - 1] - self._offsets[starts]
        return self._rarity.evidence(qualities, sizes)

    def _from_openers(self, held: Scores) -> tuple[Scores, Scores]:
        """The evidence of the blocks that a row is in, and the qualities in their first lines and names."""
        rows = self._rows
        no_row = ((0, 0), (0, 1))  # a last column of zeros, for the index -1
        blocks = np.pad(self._within(held, np.arange(len(rows.ends)), np.array(rows.ends)), no_row)
        heads = np.pad(held, no_row)
        heads = np.maximum(heads, heads[:, [*rows.names, -1]])
        openers = np.array([*rows.openers, -1])
        in_block = blocks[:, :-1]
        in_opener = heads[:, [row.parent for row in rows.units]]
        above = openers[:-1]
        for _ in range(_DEEPEST):
            if above.max() < 0:
                break
            in_block = np.maximum(in_block, blocks[:, above])
            in_opener = np.maximum(in_opener, heads[:, above])
            above = openers[above]
        return in_block, in_opener

    def _from_nearest(self, held: Scores, offsets: Numbers) -> Scores:
        """The evidence of each clue's last hit, as of a stretch that reaches as far on both sides."""
        last = np.maximum.accumulate(np.where(held > 0, np.arange(held.shape[1]), 0), axis=1)
        distances = offsets - offsets[last]
        return self._rarity.evidence(np.take_along_axis(held, last, axis=1), LINE + 2 * distances)

    def _bm25(self, held: Scores, in_title: Scores, ranking: Bm25) -> Scores:
        """Each row's whole unit, scored with the mode's settings."""
        _, starts, owners = np.unique(self._rows.owners, return_index=True, return_inverse=True)
        counts = np.add.reduceat(held, starts, axis=1) * ranking.field_weights.get("text", 1)
        counts += in_title[:, starts] * ranking.field_weights.get("title", 1)
        sizes = np.add.reduceat(self._sizes, starts)
        damping = ranking.k1 * (1 - ranking.b + ranking.b * sizes / sizes.mean())
        gains = counts / np.where(counts, counts + damping, 1)
        return (gains * surprise(self._rarity.spacing[:, None], sizes.mean()))[:, owners]

    def _own_features(self, question: Question, format: str) -> Features:
        """Those that do not depend on the clues."""

        def where(pattern: re.Pattern[str], *, anywhere: bool = False) -> Scores:
            found = map(pattern.search if anywhere else pattern.match, self._texts)
            return np.fromiter(map(bool, found), np.float64, len(self._texts))

        is_code = format == "code"
        nothing = np.zeros(len(self._texts))
        wants_number = question.wants(Intent.NUMBER)
        return {
            "length": np.log(self._sizes / LINE),
            "has_no_word": 1 - where(_HAS_WORD, anywhere=True),
            "has_literal": where(_LITERAL, anywhere=True) if is_code else nothing,
            "asked_number": where(_NUMBER, anywhere=True) if wants_number else nothing,
            "is_comment": where(_COMMENT) if is_code else nothing,
            "is_reference": where(_REFERENCE),
        }
