import json

import pytest

from ctxmode.chat.transcripts import read_transcripts
from ctxmode.errors import Unreadable
from tests.chat.talks import filler


def test_compare_tabulates_every_mode(cli, project):
    (project / "chat.json").write_text(json.dumps(filler(120)))
    rows = {
        row["mode"]: row for row in json.loads(cli("compare", "chat.json", "--budget", 2000, "--json").out)
    }
    assert list(rows) == ["full", "sliding", "summary", "retrieval", "cache", "hybrid"]
    assert rows["full"]["over_budget"] and rows["cache"]["most_tokens"] <= 2000
    assert rows["cache"]["price"] < rows["sliding"]["price"] / 2
    assert rows["cache"]["daily_price"] == pytest.approx(rows["cache"]["price"] * 10_000)
    table = cli("compare", "-", "--price", 2, "--daily", 500, input=json.dumps(filler(3)).encode()).out
    assert "500 a day" in table and "hybrid" in table
    assert "no list price for mine" in cli("compare", "chat.json", "--model", "mine").err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_transcript_reads_the_same_however_it_was_saved(encoding):
    messages = filler(5, chinese=True)
    lines = [json.dumps(message, ensure_ascii=False) for message in messages]
    whole = f"[{','.join(lines)}]"
    for text in (whole, f'{{"messages": {whole}}}', "\r\n\r\n".join(lines), f'[{{"messages": {whole}}}]'):
        assert read_transcripts(text.encode(encoding), "chat") == [messages]


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"user: hi", b'{"a": 1}', b'{"role": "user"}\n{', b"[" * 9999]
)
def test_what_is_no_transcript_is_named(content):
    with pytest.raises(Unreadable, match=r"chat\.json"):
        read_transcripts(content, "chat.json")
