import re

from starlette.testclient import TestClient

from tests.server.running import ROOT


def test_the_pages_examples_run_against_a_service(service):
    names = {"URL": service.url}
    names["ORDERS_TOKEN"], names["PAYMENTS_TOKEN"] = (
        service.token(f"{name}-service", "docs") for name in ("order", "payment")
    )
    page = (ROOT / "docs" / "envelopes.md").read_text(encoding="utf-8")
    for block in re.findall(r"```python title=.*?\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    assert '"name":"Li"' in "".join(message["content"] for message in names["messages"])
    reply = TestClient(names["app"]).get("/intent", headers={"X-MCP-Context-ID": names["envelope"].id})
    assert reply.json() == "query"
