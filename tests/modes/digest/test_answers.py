import json
import random

import pytest

from ctxmode.errors import BadInput, TooLarge
from ctxmode.modes.digest.answering.clues import Clue, Kind
from ctxmode.modes.digest.answering.matching import find_hits
from ctxmode.types import Metadata

NAMES = [f"{a}{b}{c}" for a in ("al", "bo", "cu", "de") for b in ("ra", "mi", "zo") for c in ("n", "x", "th")]
MODULE = "".join(
    f"def {name}(path):\n    data = load(path)\n    return data['{name}']\n\n\n" for name in NAMES * 3
)
MODULE += "def keep(path):\n    path.chmod(0o600)\n\n\n" + MODULE


def named(workspace, name, text):
    return workspace.capture(text, Metadata(name, f"file:/{name}"), searchable=False)


def test_terms_find_what_the_question_has_no_word_of(workspace):
    source = named(workspace, "a.py", MODULE)
    question = "can other people see the credentials?"
    assert "0o600" not in workspace.slice(source, question, budget=200).text
    for asked in (question, None):
        cut = workspace.slice(source, asked, budget=200, terms=["chmod", "0o600", "umask"])
        assert "def keep(path):\n    path.chmod(0o600)" in cut.text


def test_bad_terms_are_refused(workspace):
    with pytest.raises(BadInput, match="list of strings"):
        workspace.slice(b"text", terms=[1])
    with pytest.raises(TooLarge, match="up to 100"):
        workspace.slice(b"text", terms=list(map(str, range(101))))


def test_terms_reach_search_and_retrieve(workspace):
    texts = [{"id": name, "text": f"The {name} page tells of colours and fonts."} for name in NAMES]
    workspace.add_texts([*texts, {"id": "keys", "text": "Run chmod 600 on keys.json after writing it."}])
    question = "can other people see my credentials?"
    assert not workspace.search(question)
    assert workspace.search(question, terms=["chmod", "umask"])[0].id == "keys"
    assert workspace.retrieve(question, terms=["chmod", "keys.json", "umask"]).hits[0].id == "keys"


def issue(number, name):
    links = {f"{kind}_url": f"https://example.org/repos/shop/issues/{number}/{kind}" for kind in NAMES[:24]}
    closed = f"2020-01-{number % 28 + 1:02}T10:{number % 60:02}:00Z"
    return {"number": number, "title": f"Speed up {name}", **links, "closed_at": closed, "body": "Slow."}


@pytest.mark.parametrize("indent", [2, None])
@pytest.mark.parametrize("seed", range(3))
def test_a_field_comes_under_its_records_name(workspace, indent, seed):
    issues = [issue(number, name) for number, name in enumerate(NAMES, 500)]
    wanted = random.Random(seed).choice(issues)
    source = named(workspace, "a.json", json.dumps(issues, indent=indent))
    for record in (f"issue {wanted['number']}", f'"{wanted["title"]}"'):
        above, found, _ = workspace.slice(source, f"when was {record} closed?", budget=300).text.partition(
            wanted["closed_at"]
        )
        assert found and above.rpartition("Speed up ")[2].startswith(wanted["title"].split()[-1])


def test_a_field_of_a_yaml_document_comes_under_its_key_and_name(workspace):
    def deployment(name, size):
        env = "".join(f"    - name: {key.upper()}\n      value: '1'\n" for key in NAMES[:20])
        limits = (
            f"    resources:\n      requests:\n        memory: 1Mi\n      limits:\n        memory: {size}Mi\n"
        )
        return f"kind: Pod\nmetadata:\n  name: {name}\nspec:\n  main:\n    env:\n{env}{limits}"

    text = "---\n".join(deployment(name, size) for size, name in enumerate(NAMES, 100))
    cut = workspace.slice(named(workspace, "a.yaml", text), f"memory limit of {NAMES[17]}", budget=150)
    above, found, _ = cut.text.partition("limits:\n        memory: 117Mi")
    assert found and f"name: {NAMES[17]}" in above


def test_each_part_of_a_question_has_its_share(workspace):
    lines = [f"the {name} cache eviction policy was reviewed by {name[::-1]}" for name in NAMES]
    lines += [f"step {number} is done" for number in range(500)]
    lines.insert(300, "port 8443")
    question = "who reviewed the cache eviction policy, and which port?"
    text = workspace.slice("\n".join(lines).encode(), question, budget=150).text
    assert "port 8443" in text and "was reviewed by" in text


def test_a_weak_match_says_so_and_gives_an_outline(workspace):
    sections = [f"## {name.title()}\n\nThe server reads {name} when it starts.\n" for name in NAMES]
    source = named(workspace, "a.md", "\n".join(sections) + "\nMore words.\n" * 200)
    weak = workspace.slice(source, "how does the server read Kerberos tickets?", budget=400)
    assert weak.data["matched"] is False and "weak match" in weak.text
    assert f"[outline, by line: 1 {NAMES[0].title()}, 5 {NAMES[1].title()}" in weak.text
    strong = workspace.slice(source, f"when does the server read {NAMES[9]}?", budget=400)
    assert strong.data["matched"] is True and "outline" not in strong.text


def test_the_slowest_request_is_not_another_kind_of_duration(workspace):
    chance = random.Random(1)
    lines = []
    for number in range(600):
        took = 0.91 if number == 411 else chance.uniform(0.1, 0.4)
        lines.append(
            f"2026-05-16 00:00:01 [req-{number}] GET /a len: {chance.randrange(900)} time: {took:.3f}"
        )
        if number % 20 == 0:
            lines.append(f"2026-05-16 00:00:01 Took {chance.uniform(19, 21):.2f} seconds, of {number % 7} MB")
    assert "time: 0.910" in workspace.slice("\n".join(lines).encode(), "slowest request?", budget=300).text


@pytest.mark.parametrize(
    ("spelling", "matching", "others"),
    [
        ("tar", ["a tar file", "x.tar.gz", "TAR", "tars", "readTar"], ["target", "start"]),
        ("policies", ["policy", "Policies", "retry_policy"], ["pole"]),
        ("1024", ["size=1024;", "1024k"], ["10240", "21024"]),
        ("rate limit", ["RATE_LIMIT", "rate-limited"], ["rate of the limit"]),
        ("证书", ["新的證書"], ["证明书"]),
    ],
)
def test_what_a_clue_matches(spelling, matching, others):
    hits = find_hits([*matching, *others], [Clue(spelling, {spelling: 1.0}, Kind.WORD)])
    assert sorted(hits.texts.tolist()) == list(range(len(matching)))
