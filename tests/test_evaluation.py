import json

import pytest

from ctxmode.errors import BadInput
from ctxmode.evaluation import Case, read_cases

CASES = [Case("Postage, a|b?", "卖家"), Case("Penguins?", "")]
CSV = 'question,answer\n"Postage, a|b?",卖家\nPenguins?,\n'
FIRST = '{"question": "Postage, a|b?", "answer": "卖家"}'
SECOND = '{"Question": "Penguins?"}'
SHEET = "| question | answer |\n|-|-|\n| Postage, a\\|b? | 卖家 |\n| Penguins? | |\n"
FORMS = {
    "csv": CSV,
    "spaces after commas": 'answer, question\n卖家, "Postage, a|b?"\n, Penguins?\n',
    "json": f"[{FIRST}, {SECOND}]",
    "jsonl": f"{FIRST}\n{SECOND}\n",
    "comments": f"// ours\n[{FIRST}, /* out of scope */ {SECOND},]",
    "wrapped": json.dumps({"version": 1, "cases": json.loads(f"[{FIRST}, {SECOND}]")}, indent=1),
    "more sheets": f"## A\n\n| a | b |\n|-|-|\n\n## B\n\n{SHEET}\n## C\n\n| Made in May | |\n|-|-|\n",
}


@pytest.mark.parametrize(
    "around", ["{}", "```\n{}\n```\n", "Here they are:\n\n```text\n{}\n```\nAny more?\n"]
)
@pytest.mark.parametrize("form", FORMS)
def test_questions_are_read_as_people_save_and_paste_them(form, around):
    assert read_cases(around.format(FORMS[form]), "cases") == CASES


def test_a_question_may_quote_code():
    question = "Why does this fail?\n```\nmake\n```\nIt did not before."
    assert read_cases(f'question,answer\n"{question}",build.md\n', "cases") == [Case(question, "build.md")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("question,answer\nHow long, in days?,14\n", "'How long' has more cells than the header"),
        ('[{"question": "Who?", "answer": ["a.md", "b.md"]}]', "each answer must be one text"),
        (f"```json\n{FIRST}\n{{'question': 1}}\n```", "line 3"),
        ("[" * 5000, "cannot be read"),
    ],
    ids=["bare comma", "several answers", "line of the fault", "nesting"],
)
def test_what_would_be_misread_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadInput, match=cause):
        read_cases(text, "cases")
