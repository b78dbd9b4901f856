import json
import os
import random

import pytest
import zstandard

from ctxmode.agents import transcripts
from ctxmode.agents.transcripts import Call, Usage
from ctxmode.errors import NotFound
from tests.agents.transcripts.writing import (
    START,
    claude_reply,
    claude_result,
    claude_user,
    codex_count,
    codex_row,
    codex_session,
    pi_session,
    tool_use,
    write,
)

CLAUDE = [
    claude_user("修复购物车", 1),
    claude_reply("a", {"type": "thinking", "thinking": "Hm."}, 4, write=900, output=2, hour=True),
    claude_reply("a", tool_use("t", "Read", file_path="cart.py"), 5, write=900, output=40, hour=True),
    claude_result("t", [{"type": "text", "text": "total = 0"}], 6),
    claude_reply("b", second=9, write=60, read=900),
]


def read(*paths):
    return list(transcripts.read(transcripts.find(paths)))


def counted(found):
    return [request for transcript in found for request in transcript.requests if not request.is_repeat]


def test_a_claude_code_reply_of_several_rows_is_one_request(tmp_path):
    [transcript] = read(write(tmp_path / "a.jsonl", CLAUDE))
    first, second = transcript.requests
    assert (transcript.host, transcript.version, transcript.project) == ("claude-code", "2.1.9", "/shop")
    assert first.usage == Usage(input=3, cache_write=900, output=40, hour_write=900)
    assert first.calls == [Call("Read", {"file_path": "cart.py"}, "total = 0")]
    assert (first.prompts, first.reply) == (["修复购物车"], ["Hm."])
    assert (first.at, second.at) == (START + 1, START + 6)


def test_a_resumed_session_repeats_nothing(tmp_path):
    write(tmp_path / "a.jsonl", CLAUDE)
    write(tmp_path / "b.jsonl", [*CLAUDE, claude_reply("c", read=960)])
    assert [request.usage.context for request in counted(read(tmp_path))] == [903, 963, 963]


def test_replies_whose_ids_were_redacted_stay_apart(tmp_path):
    rows = [claude_reply("a", write=size, requestId="REDACTED") for size in (100, 100, 200)]
    for row in rows:
        row["message"]["id"] = "REDACTED"
    assert len(counted(read(write(tmp_path / "a.jsonl", rows)))) == 2


def test_a_subagent_has_its_own_transcript(tmp_path):
    aside = claude_reply("s", write=70, isSidechain=True, agentId="x")
    main, subagent = read(write(tmp_path / "a.jsonl", [*CLAUDE[:3], aside, *CLAUDE[3:]]))
    assert (len(main.requests), subagent.subagent, len(subagent.requests)) == (2, "x", 1)


def test_codex_counts_a_repeated_event_once_and_takes_the_cache_out_of_the_input(tmp_path):
    [transcript] = read(write(tmp_path / "a.jsonl", codex_session()))
    first, second = transcript.requests
    assert (transcript.host, transcript.version, first.model) == ("codex", "0.177.4", "gpt-5")
    assert (first.calls[0].name, first.calls[0].input) == ("exec_command", {"cmd": "cat cart.py"})
    assert second.usage == Usage(input=1200, cache_read=4800, output=10)
    assert second.at == START + 6


def test_a_codex_fork_repeats_its_parent_but_a_twin_does_not(tmp_path):
    write(tmp_path / "1.jsonl", codex_session())
    write(tmp_path / "2.jsonl", codex_session())
    write(tmp_path / "3.jsonl", [*codex_session(forked_from_id="one"), codex_count((18000, 9800, 35), None)])
    requests = counted(read(tmp_path))
    assert len(requests) == 5
    assert requests[-1].usage == Usage(input=2000, cache_read=5000, output=5)


def test_a_codex_mcp_tool_is_named_with_its_server(tmp_path):
    call = codex_row(
        "response_item", type="function_call", name="orders", namespace="mcp__shop", arguments="{"
    )
    [transcript] = read(write(tmp_path / "a.jsonl", [call]))
    assert transcript.requests[0].calls == [Call("mcp__shop__orders", {"input": "{"})]


def test_a_compressed_rollout_is_read_once(tmp_path):
    plain = write(tmp_path / "a.jsonl", codex_session())
    compressed = tmp_path / "a.jsonl.zst"
    compressed.write_bytes(zstandard.compress(plain.read_bytes()))
    [expected] = read(tmp_path)
    plain.unlink()
    assert counted(read(tmp_path)) == expected.requests
    compressed.write_bytes(b"not compressed")
    assert read(tmp_path)[0].skipped == 1


def test_pi(tmp_path):
    [transcript] = read(write(tmp_path / "a.jsonl", pi_session()))
    first, second = transcript.requests
    assert (transcript.host, transcript.project, transcript.skipped) == ("pi", "/shop", 0)
    assert first.calls[0].input == {"path": "cart.py"} and first.calls[0].result.startswith("total")
    assert second.usage == Usage(input=3, cache_write=900, cache_read=2000, output=10)


@pytest.mark.parametrize("rows", [CLAUDE, codex_session(), pi_session()])
def test_damaged_and_unknown_rows_are_counted_and_skipped(tmp_path, rows):
    file = write(tmp_path / "a.jsonl", rows)
    [clean] = read(file)
    bad = [b'{"type": "new-kind", "payload": {}}', b"[1]", b"\xff\xfe", b"[" * 5000, b'{"type": "us']
    file.write_bytes(bad[0] + b"\n\n" + file.read_bytes() + b"\n".join(bad[1:]))
    [damaged] = read(file)
    assert (damaged.requests, damaged.skipped) == (clean.requests, len(bad))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = "".join(json.dumps(row, ensure_ascii=False) + "\r\n" for row in CLAUDE)
    (tmp_path / "b.jsonl").write_bytes(text.encode(encoding))
    assert read(tmp_path / "b.jsonl")[0].requests == read(write(tmp_path / "a.jsonl", CLAUDE))[0].requests


def test_half_a_surrogate_pair_loses_no_usage(tmp_path):
    [transcript] = read(write(tmp_path / "a.jsonl", [claude_reply("a", {"text": "\ud83d"}, write=50)]))
    assert (transcript.requests[0].usage.cache_write, transcript.skipped) == (50, 0)


def test_no_wrong_value_in_a_row_stops_the_reading(tmp_path):
    chance = random.Random(1)

    def spoil(value):
        if chance.random() < 0.04:
            return chance.choice([None, -1, 1e300, "x", [], {}, [None], True])
        if isinstance(value, dict):
            return {key: spoil(inner) for key, inner in value.items()}
        return list(map(spoil, value)) if isinstance(value, list) else value

    for number in range(150):
        write(
            tmp_path / f"{number}.jsonl", map(spoil, chance.choice([CLAUDE, codex_session(), pi_session()]))
        )
    requests = counted(read(tmp_path))
    assert requests and all(request.usage.context >= 0 for request in requests)


def test_each_hosts_folder_is_found(tmp_path, monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    claude = write(tmp_path / "CLAUDE_CONFIG_DIR/projects/-shop/s/subagents/a.jsonl", CLAUDE)
    codex = write(tmp_path / "CODEX_HOME/sessions/2026/03/02/b.jsonl", codex_session())
    pi = write(tmp_path / "PI_CODING_AGENT_DIR/sessions/--shop--/c.jsonl", pi_session())
    os.utime(claude, (START, START))
    assert transcripts.find() == [claude, codex, pi]
    assert transcripts.find(hosts=["codex"]) == [codex]
    assert transcripts.find(since=START + 1) == [codex, pi]
    with pytest.raises(NotFound, match="No file or folder"):
        transcripts.find([tmp_path / "nothing"])


def test_a_row_with_an_impossible_count_is_skipped(tmp_path):
    file = write(tmp_path / "a.jsonl", [claude_reply("a", read=2**53), claude_reply("b", read=900)])
    (transcript,) = transcripts.read([file])
    assert [request.usage.cache_read for request in transcript.requests] == [900]
    assert transcript.skipped == 1
