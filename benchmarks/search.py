"""Search quality on labelled sets, and whether retrieval admits that it has nothing.

first: a right document comes first, over 1,000 questions. For the other two figures only every second
title is indexed. answered: where a right document is indexed, `retrieve` cites it and quotes from it
within 2,000 tokens. refused: it cites nothing where none is.
"""

import random
import tempfile
from statistics import mean

from common import parser, read_retrieval_set, report

from ctxmode import Workspace

SETS = {"zh": "cmrc2018", "en": "squad-v2.0-dev"}


def quotes(reply, document):
    reply, document = "".join(reply.split()), "".join(document.split())
    return any(document[at : at + 20] in reply for at in range(0, max(1, len(document) - 20), 5))


def measure(folder):
    documents, questions = read_retrieval_set(folder)
    questions = random.Random(0).sample(questions, min(1000, len(questions)))
    with tempfile.TemporaryDirectory() as place, Workspace(place) as workspace:
        workspace.add_texts(documents)
        first = mean(any(hit.id in right for hit in workspace.search(q, 1)) for q, right in questions)
    titles = set(sorted({d["title"] or d["id"] for d in documents})[::2])
    half = {d["id"]: d for d in documents if (d["title"] or d["id"]) in titles}
    with tempfile.TemporaryDirectory() as place, Workspace(place) as workspace:
        workspace.add_texts(half.values())
        found = [(workspace.retrieve(q, budget=2000), right & half.keys()) for q, right in questions]
    answered = mean(
        any(hit.id in right and quotes(reply.text, half[hit.id]["text"]) for hit in reply.hits)
        for reply, right in found
        if right
    )
    return {
        "first": first,
        "answered": answered,
        "refused": mean(not r.hits for r, right in found if not right),
    }


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    report({f"{lang}_{k}": v for lang, name in SETS.items() for k, v in measure(data / name).items()})
