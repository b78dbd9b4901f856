"""The record of slices: exact, shared between processes, and gone with what it quotes."""

import random
import sqlite3
import subprocess
import sys
import time

import pytest

from ctxmode import Codemode, ContextManager, Workspace
from ctxmode.agents import history
from ctxmode.agents.results import ToolResult
from ctxmode.agents.session import AgentSession
from ctxmode.connectors.access import Access
from ctxmode.settings.files import Settings
from ctxmode.store.sent import ENTRIES, LINKS, SentLog

LOG = "".join(f"{number} worker {number % 7} copied block {number * 7919}\n" for number in range(2000))
LOG += "ERROR the zebra disk is full\n"
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def ws(tmp_path):
    with Workspace(tmp_path / "ws", settings=Settings({}, tmp_path)) as workspace:
        yield workspace


def stored_bytes(ws):
    return b"".join(record.value for record in ws.store.records.scan(ENTRIES))


def ctxmode(*arguments, cwd):
    command = [sys.executable, "-m", "ctxmode", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", check=False).stdout


def test_every_slice_comes_back_exactly_in_another_workspace_object(ws):
    choose = random.Random(19)
    ws.add_texts([{"id": "faq", "text": "退款 takes five days.\nShipping is free."}])
    cuts = [ws.retrieve("refund 退款"), ws.list_hits("shipping"), ws.retrieve("nothing like it")]
    for _ in range(12):
        how = choose.choice([{"question": "zebra"}, {"lines": "3-9,40-44"}, {"grep": "block 79"}, {}])
        cuts.append(ws.slice(LOG.encode(), budget=choose.randint(150, 900), **how))
    with Workspace(ws.location, settings=ws.settings) as other:
        assert [sent.text for sent in other.sent()] == [cut.text for cut in cuts]
        assert [sent.text for sent in other.sent(2)] == [cut.text for cut in cuts[-2:]]


def test_a_record_says_who_asked_for_what_and_refers_to_the_lines(ws):
    cut = ws.acting_for(caller="mcp").slice(LOG.encode(), "which disk?", budget=300, terms=["zebra"])
    (sent,) = ws.sent()
    assert (sent.caller, sent.mode, sent.question, sent.budget) == ("mcp", "digest", "which disk?", 300)
    assert (sent.handle, sent.tokens, sent.arguments) == (cut.handle, cut.tokens, {"terms": ["zebra"]})
    assert abs(sent.at - time.time()) < 60
    ws.slice(cut.handle, lines="1-40")
    assert b"copied block 7919" not in stored_bytes(ws)


def test_nothing_is_recorded_when_it_is_off_or_goes_to_no_one(ws, tmp_path):
    ws.unrecorded().slice(LOG.encode())
    with Workspace(ws.location, settings=Settings({"sent": {"record": False}}, tmp_path)) as quiet:
        quiet.slice(LOG.encode())
    assert ws.sent() == []


def test_a_failure_to_record_does_not_fail_the_slice(ws, monkeypatch):
    monkeypatch.setattr(SentLog, "add", lambda *_, **__: 1 / 0)
    assert "zebra" in ws.slice(LOG.encode()).text


def test_a_locked_record_does_not_hold_the_slice_up(ws):
    handle = ws.slice(LOG.encode()).handle
    script = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('BEGIN IMMEDIATE'); "
    command = [sys.executable, "-c", script + "print(flush=True); input()", ws.store.folder / "records.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert "zebra" in ws.slice(handle).text
        holder.communicate(b"\n")
    assert len(ws.sent()) == 1
    assert ws.store.records.database.execute("PRAGMA synchronous") == [(2,)]


def test_questions_and_arguments_are_masked(ws):
    ws.slice(LOG.encode(), f"is {SECRET} in it?", terms=[SECRET])
    ws.list_hits(f"who has {SECRET}")
    assert SECRET.encode() not in stored_bytes(ws)
    assert ws.sent()[0].question == "is [masked] in it?"


@pytest.mark.parametrize("how", ["remove", "clear", "expire"])
def test_records_go_with_their_source(ws, how):
    handle = ws.slice(LOG.encode(), "zebra").handle
    assert ws.list_hits("zebra disk").hits
    if how == "remove":
        ws.remove(handle)
    elif how == "clear":
        ws.clear()
    else:
        ws.store.sources.expire(0, 0)
    assert ws.sent() == []
    assert not {ENTRIES, LINKS} & set(ws.store.records.spaces())


def test_a_removed_file_leaves_the_slices_of_its_folder(ws, tmp_path):
    (tmp_path / "app").mkdir()
    file = tmp_path / "app" / "cart.py"
    file.write_text("def total():\n    return 'zebra'\n")
    ws.add(file)
    assert "zebra" in ws.slice(tmp_path / "app", mode="symbol", name="total").text
    ws.remove(file)
    assert ws.sent() == []


def test_records_of_kept_documents_follow_retention(tmp_path):
    with Workspace(tmp_path / "ws", settings=Settings({"retention": {"days": 0}}, tmp_path)) as ws:
        ws.add_texts([{"id": "faq", "text": "Shipping is free."}])
        assert ws.list_hits("shipping").hits
        assert ws.sent() == []


def test_tenants_and_callers_see_only_their_own(ws, tmp_path):
    (tmp_path / ".env").write_text("COLOUR=zebra\n")
    ws.slice(tmp_path / ".env")
    assert len(ws.sent()) == 1
    assert ws.acting_for(Access()).sent() == []
    with Workspace(ws.location, settings=ws.settings, tenant="acme") as tenant:
        assert tenant.sent() == []


def test_a_databases_rows_are_not_stored_in_a_record(tmp_path):
    with sqlite3.connect(tmp_path / "shop.db") as shop:
        shop.execute("CREATE TABLE notes AS SELECT 1 AS id, 'the zebra order is late' AS body")
    shop.close()
    table = {"url": f"sqlite:///{tmp_path / 'shop.db'}", "query": "SELECT *, 1 AS changed_at FROM notes"}
    with Workspace(tmp_path / "ws", settings=Settings({"databases": {"shop": table}}, tmp_path)) as ws:
        ws.sync()
        assert "is late" in ws.list_hits("zebra").text
        assert len(ws.sent()) == 1
        assert b"is late" not in stored_bytes(ws)
        chat = ContextManager(workspace=ws)
        chat.add_message("user", "And the zebra order?")
        assert "is late" in str(chat.build_context("", ws))
        assert "is late" not in str(chat.sent()[0].request)


def test_the_command_line_records_what_it_printed(tmp_path, monkeypatch):
    (tmp_path / "big.log").write_text(LOG)
    monkeypatch.chdir(tmp_path)
    dump = [sys.executable, "-c", "print(open('big.log').read())"]
    printed = [
        ctxmode("run", "--", sys.executable, "-c", "print('small')", cwd=tmp_path),
        ctxmode("run", "--", *dump, cwd=tmp_path),
        ctxmode("slice", "big.log", "-q", "zebra", "--budget", "400", cwd=tmp_path),
    ]
    with Workspace() as ws:
        sent = ws.sent()
    assert [record.caller for record in sent] == ["run", "run", "cli"]
    assert [record.text.rstrip() for record in sent] == [text.rstrip() for text in printed]


def test_a_scripts_slices_and_its_cut_output_are_recorded(ws):
    script = (
        "const cut = await tools.slice({text: 'a zebra'}); for (let n = 0; n < 3000; n++) text('row ' + n)"
    )
    with Codemode(workspace=ws) as codemode:
        result = codemode.run(script)
    assert [(sent.caller, sent.text) for sent in ws.sent()] == [
        ("script", "a zebra"),
        ("script", result.text),
    ]


def test_a_hooks_record_goes_with_the_session_whose_request_it_quotes():
    session = AgentSession(host="claude-code", session_id="s1", start_folder="")
    session.record_request("Which disk is full?")
    sliced = session.take_result(ToolResult("make", LOG.encode(), as_sent=LOG, is_shell=True, code=1))
    with Workspace() as ws:
        (sent,) = ws.sent()
        assert (sent.caller, sent.question, sent.text) == ("hook:claude-code", "Which disk is full?", sliced)
        history.forget(ws, "s1")
        assert ws.sent() == []


def test_searching_for_what_was_removed_does_not_store_it_again(workspace):
    workspace.add_texts([{"id": "a", "text": "patient Zanzibarquux"}])
    workspace.list_hits("Zanzibarquux")
    workspace.remove("a")
    workspace.list_hits("Zanzibarquux")
    assert [record.question for record in workspace.sent()] == [""]
