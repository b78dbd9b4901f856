"""What each release stored must open, whole, in every later one.

`python -m tests.test_releases NAME` writes this release's fixture. Never write an older one again.
"""

import json
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import pytest

from ctxmode import ContextManager, Workspace, memory
from ctxmode.agents import ledger
from ctxmode.server.auth.tokens import Tokens
from ctxmode.settings.files import Settings
from ctxmode.types import Metadata

FIXTURES = Path(__file__).parent / "fixtures"
EXAMPLES = Path(__file__).parent.parent / "examples"
OUTPUT = "第一行 PASSWORD=hunter22\r\nlast line\r\n".encode("gbk")


def write(folder):
    from ctxmode.envelopes.store import Envelopes
    from ctxmode.envelopes.types import EntityWrite, NewEntity, NewEnvelope, Writer

    facts = {"at": time.time()}
    with Workspace(folder / "workspace", settings=Settings({"archive": {"days": 0}})) as workspace:
        workspace.add_texts([{"id": "old", "text": "an archived tariff"}])
        workspace.gc()
        workspace.add_texts(
            [{"id": "fee", "title": "手册", "text": "运费由买家承担", "fields": {"state": "final"}}]
        )
        facts["output"] = workspace.capture(OUTPUT, Metadata("make", "run:1", exit_code=2)).handle
        for name, file in (("approval", "workflow/expenses.json"), ("stop", "debug/stop.json")):
            source = workspace.capture((EXAMPLES / file).read_bytes())
            facts[name] = [source.handle, source.metadata.mode, source.text]
        chat = ContextManager(workspace=workspace, user="u1", session="s1")
        chat.add_message("user", "我的订单号是 A1001")
        chat.add_message("assistant", "好的")
        chat.pin("Prefers Chinese")
        facts["sent"] = [workspace.slice(facts["output"]).text, chat.build("Help.").request]
        memory.keep(workspace, "We deploy on Tuesdays", pinned=True)
        ledger.record(workspace, ledger.Entry("Bash", "pytest", would_send=900, sent=100))
        facts["token"] = Tokens(workspace.store.records).create("orders", "shop", ["read"])
        facts["key"] = workspace.store.key("masking").hex()
        workspace.search("运费")
        with Workspace(folder / "workspace", settings=Settings(), tenant="shop") as tenant:
            envelopes = Envelopes(tenant, "shop")
            first = NewEntity(type="user_intent", data="cancel", shared=True)
            id = json.loads(envelopes.create(NewEnvelope([first]), Writer("orders", False)))["id"]
            envelopes.write(
                id, "user_intent", EntityWrite(data="query", version=1), Writer("payments", False)
            )
            facts["envelope"] = json.loads(envelopes.read(id))
        workspace.export(folder / "export")
    (folder / "facts.json").write_text(json.dumps(facts))


@pytest.fixture(params=sorted(FIXTURES.glob("*.tar.xz")), ids=lambda file: file.name)
def facts(request, tmp_path, monkeypatch):
    """Unpacks a release's fixture, a minute after it was written. Returns what it must hold."""
    with tarfile.open(request.param) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from 3.11.4
        archive.extractall(tmp_path)
    facts = json.loads((tmp_path / "facts.json").read_text())
    monkeypatch.setattr(time, "time", lambda: facts["at"] + 60)
    monkeypatch.setattr(time, "time_ns", lambda: int(time.time() * 1e9))
    return facts


@pytest.fixture(params=["workspace", "export"])
def released(request, facts, tmp_path, project):
    """Where the release's workspace is, or one to which its export was imported."""
    if request.param == "workspace":
        return tmp_path / "workspace"
    with Workspace(tmp_path / "imported") as workspace:
        workspace.import_(tmp_path / "export")
    return tmp_path / "imported"


def test_it_opens_whole(released, facts):
    with Workspace(released) as workspace:
        if "sent" in facts:
            chat = ContextManager(workspace=workspace, user="u1", session="s1")
            assert [workspace.sent()[-1].text, chat.sent()[-1].request] == facts["sent"]
        assert workspace.cat(facts["output"]) == OUTPUT
        assert "exit 2" in (first := workspace.slice(facts["output"], lines="1").text)
        assert first.endswith("第一行 PASSWORD=[masked]")
        assert workspace.search("运费 state=final")[0].id == "fee"
        assert workspace.search("tariff", all=True)[0].text == "an archived tariff"
        for handle, mode, text in (facts["approval"], facts["stop"]):
            assert (workspace.slice(handle).mode, workspace.open(handle).text) == (mode, text)
        window = str(ContextManager(workspace=workspace, user="u1", session="s1").build_context("Help."))
        assert "A1001" in window and "Prefers Chinese" in window
        assert [one.text for one in memory.memories(workspace)] == ["We deploy on Tuesdays"]
        assert ledger.totals(ledger.entries(workspace))[0].saved == 800
        assert Tokens(workspace.store.records).find(facts["token"]).service == "orders"
        assert workspace.store.key("masking").hex() == facts["key"]


def test_its_envelopes_open(released, facts):
    from ctxmode.envelopes.blame import blame  # which needs the `server` extra
    from ctxmode.envelopes.store import Envelopes

    with Workspace(released, tenant="shop") as tenant:
        envelopes = Envelopes(tenant, "shop")
        assert envelopes.verify(facts["envelope"]).get("user_intent").data == "query"
        assert "over orders" in str(blame(envelopes, facts["envelope"]["id"]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch))
        with tarfile.open(FIXTURES / f"{sys.argv[1]}.tar.xz", "x:xz") as made:
            for entry in sorted(Path(scratch).iterdir()):
                made.add(entry, entry.name)
