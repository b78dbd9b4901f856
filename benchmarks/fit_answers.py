"""Fits the digest's weights for questions, on the part `tuned` of what questions.py measures.

The outputs are dealt into folds. Each fold is sliced with weights that were fitted on the others, and the
figures are those slices'. With --write, weights fitted on all folds replace the numbers in weights.py.
"""

import re
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import report
from questions import cases_of, means, measure, question_parser

import ctxmode
from ctxmode.modes.digest import DigestParams
from ctxmode.modes.digest.answering import weights
from ctxmode.modes.digest.digester import Digester
from ctxmode.modes.mode import Request
from ctxmode.ranking.bm25 import Bm25
from ctxmode.ranking.question import parse

FOLDS = 5
BUDGET = 500
STEPS = 12
PENALTY = 2.0  # on the square of each weight
DOUBT_PENALTY = 0.3
DOUBTED_SHARE = 0.06  # of the questions that have an answer
DATA_WEIGHT = 0.5  # of a question in questions.jsonl, which is mostly about logs


class Example(NamedTuple):
    """A question, with the features of the rows that may answer it."""

    case: dict
    candidates: object
    features: np.ndarray
    targets: list
    """For each string of the answer, the rows that would show it."""


def example_of(case):
    terms = tuple(case["terms"])
    request = Request(question=case["question"], terms=terms, budget=BUDGET, params=DigestParams())
    found = Digester(case["source"], request, Bm25()).find(parse(case["question"], terms=terms))
    if not found or not len(found.candidates.matches.hits.clues):
        return None
    features = found.candidates.features()
    table = np.column_stack([features[name] for name in weights.ANSWER.adds]).astype(np.float32)
    rows = found.candidates.rows.units
    texts = ["".join(row.text.split()) for row in rows]
    targets = [rows_showing("".join(part.split()), rows, texts) for part in case["answer"]]
    return Example(case, found.candidates, table, [target for target in targets if len(target)])


def rows_showing(wanted, rows, texts):
    """The rows that hold a string, and those that are never shown without one that does."""
    holds = np.array([wanted in text for text in texts] + [False])
    parents = np.array([row.parent for row in rows])
    return np.flatnonzero(holds[:-1] | holds[parents])


def softmax(scores):
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


def fit_answer(examples, start):
    """Newton's method on the chance that the softmax of a question's rows gives to its answer."""
    fitted = start.copy()
    for step in range(STEPS):
        gradient = -PENALTY * fitted
        curvature = PENALTY * np.eye(len(fitted))
        for case, _, features, targets in examples:
            if not targets:
                continue
            weight = DATA_WEIGHT if case["set"] == "data" else 1
            scores = features @ fitted.astype(np.float32)
            chances = softmax(scores)
            expected = chances @ features
            wanted = np.mean([softmax(scores[rows]) @ features[rows] for rows in targets], axis=0)
            gradient += weight * (wanted - expected)
            curvature += weight * ((features.T * chances) @ features - np.outer(expected, expected))
        change = np.linalg.solve(curvature, gradient)
        fitted += change * min(1, (step + 1) / 5)  # far from the optimum, a whole step overshoots
    return fitted


def fit_doubt(examples):
    """Logistic regression, shifted so that a set share of the answerable questions is doubted."""
    doubts = []
    for example in examples:
        vars(example.candidates).pop("chances_by_part", None)  # they depend on the weights
        doubts.append(example.candidates.doubts())
    features = np.array([[doubt[name] for name in weights.DOUBT.adds] for doubt in doubts])
    is_absent = np.array([not example.case["answer"] for example in examples])
    fitted = np.zeros(features.shape[1])
    for _ in range(STEPS):
        chances = 1 / (1 + np.exp(-features @ fitted))
        gradient = (is_absent - chances) @ features - DOUBT_PENALTY * fitted
        curvature = (features.T * chances * (1 - chances)) @ features + DOUBT_PENALTY * np.eye(len(fitted))
        fitted += np.linalg.solve(curvature, gradient)
    fitted[0] -= np.quantile(features[~is_absent] @ fitted, 1 - DOUBTED_SHARE)
    return fitted


def fit(examples):
    """Put weights that are fitted to these examples in the place of the package's own."""
    answer = fit_answer(examples, np.zeros(len(weights.ANSWER.adds)))
    weights.ANSWER.adds.update(zip(list(weights.ANSWER.adds), answer.round(2).tolist(), strict=True))
    doubt = fit_doubt([example for example in examples if example.case["set"] != "data"])
    weights.DOUBT.adds.update(zip(list(weights.DOUBT.adds), doubt.round(2).tolist(), strict=True))


def write():
    path = Path(weights.__file__)
    text = path.read_text("utf-8")
    for name, weight in (weights.ANSWER.adds | weights.DOUBT.adds).items():
        text = re.sub(rf'(?<="{name}": )[-\d.]+', str(weight + 0.0), text)
    path.write_text(text, "utf-8")


def main():
    arguments = question_parser(__doc__)
    arguments.add_argument("--write", action="store_true", help="fit on all folds, and rewrite weights.py")
    args = arguments.parse_args()
    if not args.clones:
        arguments.error("--clones is needed: only the repositories' questions have terms.")
    results = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, ctxmode.Workspace(folder) as workspace:
        cases = [case for case in cases_of(workspace, args) if case["part"] == "tuned"]
        examples = list(filter(None, map(example_of, cases)))
        if args.write:
            fit(examples)
            write()
            return
        outputs = list(dict.fromkeys(case["output"] for case in cases))
        for fold in range(FOLDS):
            held_out = outputs[fold::FOLDS]
            fit([example for example in examples if example.case["output"] not in held_out])
            measure(workspace, [case for case in cases if case["output"] in held_out], BUDGET, results)
    report(means(results))


if __name__ == "__main__":
    main()
