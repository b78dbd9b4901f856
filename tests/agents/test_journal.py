from ctxmode.agents.journal import Journal


def test_a_torn_line_loses_only_itself(tmp_path):
    journal = Journal(str(tmp_path), "../s")
    journal.add("request", "first")
    with open(journal.file, "ab") as file:
        file.write(b'\n{"kind": "requ')
    journal.add("request", "second")
    assert [event["text"] for event in journal.events()] == ["first", "second"]
    assert (tmp_path / "sessions/s.jsonl").exists()
