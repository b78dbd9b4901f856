"""Something of everything that the inspector shows, and a real `ctxmode ui`."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from starlette.testclient import TestClient

from ctxmode import ContextManager
from ctxmode.agents import ledger
from ctxmode.envelopes.store import Envelopes
from ctxmode.envelopes.types import EntityWrite, NewEntity, NewEnvelope, Writer
from ctxmode.server.inspector.local import LocalInspector
from ctxmode.types import Metadata

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=2</script>'


def add_log(workspace):
    source = workspace.capture((EXAMPLES / "build.log").read_bytes(), Metadata("examples/build.log"))
    return workspace.slice(source).handle


def add_chat(workspace, user="u1"):
    chat = ContextManager(max_context_len=600, workspace=workspace, user=user, session="退货")
    for message in map(json.loads, (EXAMPLES / "chat" / "support.jsonl").read_bytes().splitlines()):
        chat.add_message(message)
        if message["role"] == "user":
            chat.build()
    return chat


def add_envelopes(workspace, tenant="", state="cancelled"):
    envelopes = Envelopes(workspace, tenant)
    order = NewEntity(type="order", data={"state": "paid", "city": "杭州"}, source="orders", shared=True)
    root = json.loads(envelopes.create(NewEnvelope([order], ttl_ms=3_600_000), Writer()))["id"]
    child = json.loads(envelopes.create(NewEnvelope(parent_id=root), Writer()))["id"]
    change = EntityWrite(data={"state": state, "city": "杭州"}, version=1)
    envelopes.write(child, "order", change, Writer("payments", False))
    return root, child


def add_rest(workspace):
    workspace.add_texts(
        [
            {
                "id": "returns",
                "title": "退货政策",
                "text": "七天无理由退货的运费由买家承担。质量问题由商家承担。",
            },
            {"id": "shipping", "title": "配送", "text": "满99元免运费，偏远地区除外。"},
        ]
    )
    ledger.record(workspace, ledger.Entry("Bash", "pytest", would_send=7500, sent=300))


def signed_in(workspace):
    """A function that asks what the page asks."""
    links = []
    client = TestClient(LocalInspector(workspace, links.append), base_url="http://127.0.0.1")
    page = client.get(links[0]).url

    def ask(name, status=200, **question):
        reply = client.post(f"{page}api/{name}", json=question)
        assert reply.status_code == status, reply.text
        return reply.json()

    return ask


@contextmanager
def running_ui(*arguments, start=("-m", "ctxmode"), **options):
    command = [sys.executable, *start, "ui", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        process.next_link = lambda: process.stdout.readline().split()[-1]
        try:
            yield process
        finally:
            process.terminate()
