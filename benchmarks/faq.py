"""Whether `retrieve` answers customers in their own words, and keeps off other subjects.

A SET is JSON, plain or gzipped: {"passages": [{id, title, text}], "questions": [{text, answer, far}]}.
`answer` is a passage's id, or null. `far` marks a question on another subject.

answered: the right passage is in 1,000 tokens, as a hit or as possibly relevant. as_hit: it is a hit.
Of the far questions, claimed got a hit, and given_nothing got no passage. Each is the mean over the sets.
"""

import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

from common import parser, read_json, report

from ctxmode import Workspace
from ctxmode.settings.files import Settings

BUDGET = 1000


def outcomes(workspace, question):
    cut = workspace.retrieve(question["text"], BUDGET)
    hits = [hit.id for hit in cut.hits]
    shown = hits + [hit.id for hit in cut.weak]
    if question["answer"] is not None:
        return {"answered": question["answer"] in shown, "as_hit": question["answer"] in hits}
    if question.get("far"):
        return {"claimed": bool(hits), "given_nothing": not shown}
    return {}


def means(rows):
    """Of each name, over the rows that have it."""
    columns = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            columns[name].append(value)
    return {name: mean(values) for name, values in columns.items()}


def score(labelled, settings):
    with tempfile.TemporaryDirectory() as folder, Workspace(folder, settings=settings) as workspace:
        workspace.add_texts(labelled["passages"])
        return means(outcomes(workspace, question) for question in labelled["questions"])


def main():
    options = parser(__doc__)
    options.add_argument("sets", nargs="*", type=Path, metavar="SET", help="by default, those in DATA/faq")
    options.add_argument("--model", help="search by meaning too, with this model's repository or folder")
    args = options.parse_args()
    settings = Settings()
    if args.model:
        settings = Settings({"search": {"semantic": True}, "embeddings": {"model": args.model}})
    paths = args.sets or sorted((args.data / "faq").glob("*.json.gz"))
    report(means(score(read_json(path), settings) for path in paths))


if __name__ == "__main__":
    main()
