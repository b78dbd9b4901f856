"""Fits the weights that find the cause in a failed job's output, and measures them on projects left out.

The projects of LogChunks and CiDiff are dealt into five folds. Each fold is sliced, as in logs.py, with
weights fitted to the other four. `--write` fits to all of them, and rewrites cause_weights.py.

Which rows are the cause is a softmax over each log's rows. Whether the cause goes on to the next row, down or
up, is a logistic regression. Both are convex, and are fitted by Newton's method.
"""

from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import parser, report
from logs import Scoreboard, read_cases, squeezed

from ctxmode.modes.digest import cause_weights
from ctxmode.modes.digest.cause_features import Job
from ctxmode.modes.digest.lines import rows_printed_by
from ctxmode.ranking.weights import Weights
from ctxmode.readers.output import read_output
from ctxmode.text.source import Source

FOLDS = 5
CAUSE_ROWS = 20  # of a long cause, only the start has to be shown
CAUSE_PENALTY = 0.007  # times each weight's square
BLOCK_PENALTY = 0.001
STEPS = 10
LONGEST_STEP = 1.0
SAMPLED_ROWS = 300  # of those of a log that are not its cause


@dataclass
class Example:
    """One log's features, as matrices with a column for each."""

    project: str
    rows: np.ndarray
    """The cause's rows, and then a sample of the others."""
    log_counts: np.ndarray
    """How many rows each stands for, as a logarithm."""
    cause_rows: int
    blocks: dict
    """By direction: the rows next to the cause's, and whether they are part of it."""


def matrix(features, rows):
    return np.array([values[rows] for values in features.values()], float).T


def examples_of(case, generator):
    """A log alone, and after its last passing run if it has one."""
    output = read_output(Source(case.log.encode()))
    if case.lines:
        is_cause = np.isin(output.table.lines, case.lines)
    else:
        is_cause = np.array([squeezed(text) in case.cause for text in output.texts])
    if not is_cause.any():
        return
    yield example_of(case, Job(output), is_cause, generator)
    if case.pass_log:
        is_old = rows_printed_by(output, Source(case.pass_log.encode()))
        yield example_of(case, Job(output, is_old), is_cause, generator)


def example_of(case, job, is_cause, generator):
    features = job.features()
    cause = np.flatnonzero(is_cause)[:CAUSE_ROWS]
    # Most rows are plainly routine, so those that could be taken for the cause are sampled more often.
    interest = 0.02 + sum(features[name] for name in ("alarm", "alarm_above", "trouble_below", "last_words"))
    interest *= np.where(job.in_failed_step, 1, 0.2) / (1 + features["same_pattern_before"])
    chances = np.minimum(SAMPLED_ROWS * interest / interest.sum(), 1)
    others = np.flatnonzero((generator.random(len(chances)) < chances) & ~is_cause)
    log_counts = np.concatenate([np.zeros(len(cause)), -np.log(chances[others])])

    blocks = {}
    for upward in (False, True) if case.lines else ():  # only a range of lines says where a block ends
        neighbours = np.clip(cause - 1 if upward else cause + 1, 0, len(is_cause) - 1)
        blocks[upward] = (matrix(job.block_features(upward=upward), neighbours), is_cause[neighbours])
    rows = matrix(features, np.concatenate([cause, others]))
    return Example(case.project, rows, log_counts, len(cause), blocks)


def softmax(values):
    powers = np.exp(values - values.max())
    return powers / powers.sum()


def newton(derivatives, size, penalty):
    """The weights with the highest penalised likelihood. `derivatives` gives its slope and its curvature."""
    weights = np.zeros(size)
    for _ in range(STEPS):
        slope, curvature = derivatives(weights)
        step = np.linalg.solve(curvature + penalty * np.eye(size), slope - penalty * weights)
        weights += step / max(np.abs(step).max() / LONGEST_STEP, 1)
    return weights


def fit_cause(examples):
    def derivatives(weights):
        slope = 0
        curvature = 0
        for example in examples:
            chances = softmax(example.rows @ weights + example.log_counts)
            centred = example.rows - chances @ example.rows
            slope += centred[: example.cause_rows].mean(axis=0)
            curvature += (centred.T * chances) @ centred
        return slope / len(examples), curvature / len(examples)

    return newton(derivatives, examples[0].rows.shape[1], CAUSE_PENALTY)


def fit_block(examples, cause, *, upward):
    """A step counts as much as the chance that the cause's likeliest row lies behind it."""
    parts = []
    for example in examples:
        if example.blocks:
            chances = softmax(example.rows[: example.cause_rows] @ cause)
            behind = chances[::-1].cumsum()[::-1] if upward else chances.cumsum()
            parts.append((*example.blocks[upward], behind))
    rows, goes_on, shares = map(np.concatenate, zip(*parts, strict=True))
    shares /= shares.sum()

    def derivatives(weights):
        chances = 1 / (1 + np.exp(-rows @ weights))
        return rows.T @ (shares * (goes_on - chances)), (rows.T * shares * chances * (1 - chances)) @ rows

    return newton(derivatives, rows.shape[1], BLOCK_PENALTY)


def fit(examples):
    """The tables of cause_weights.py, by name."""
    job = Job(read_output(Source(b"any output")))
    cause = fit_cause(examples)
    tables = {"CAUSE": table(job.features(), cause)}
    for name, upward in (("DOWNWARD", False), ("UPWARD", True)):
        tables[name] = table(job.block_features(upward=upward), fit_block(examples, cause, upward=upward))
    return tables


def table(names, weights):
    return Weights(dict(zip(names, weights.round(2).tolist(), strict=True)))


def write(tables):
    file = Path(cause_weights.__file__)
    text = file.read_text(encoding="utf-8").partition("CAUSE =")[0]
    for name, weights in tables.items():
        rows = "".join(f'        "{feature}": {weight},\n' for feature, weight in weights.adds.items())
        text += f"{name} = Weights(\n    {{\n{rows}    }}\n)\n"
    file.write_text(text, encoding="utf-8")


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--write", action="store_true", help="also rewrite cause_weights.py")
    args = arguments.parse_args()
    cases = list(read_cases(args.data))
    generator = np.random.default_rng(0)
    examples = [example for case in cases for example in examples_of(case, generator)]
    if args.write:
        write(fit(examples))

    projects = sorted({case.project for case in cases})
    scoreboard = Scoreboard()
    for fold in range(FOLDS):
        left_out = projects[fold::FOLDS]
        tables = fit([example for example in examples if example.project not in left_out])
        with patch.multiple(cause_weights, **tables):
            scoreboard.measure(case for case in cases if case.project in left_out)
    report(scoreboard.means())


if __name__ == "__main__":
    main()
