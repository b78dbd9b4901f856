import json
import uuid

import pytest

from ctxmode.text.tokens import count_tokens
from tests.server.running import new_context, upload

MODE = "X-MCP-Context-Mode"


@pytest.fixture
def client(service):
    return service.as_service("order-service", uuid.uuid4().hex)


def cut(client, handle, modes=None, **body):
    return client.post("/v1/slices", json={"source": handle, **body}, headers={MODE: modes} if modes else {})


def test_modes_are_listed_with_versions_and_schemas(client):
    modes = {mode["name"]: mode for mode in client.get("/v1/modes").json()["modes"]}
    assert {"digest", "full", "shout"} <= modes.keys()
    assert modes["shout"]["version"] == "2.1" and "times" in json.dumps(modes["shout"]["params"])


@pytest.mark.parametrize(
    ("wishes", "used"),
    [
        (None, "digest"),
        ("shout", "shout"),
        ("missing, SHOUT, full", "shout"),
        ("shout;version=1, full", "full"),
        ('shout; version="2.1"', "shout"),
        ("shout@2", "shout"),
        ("shout@2.10, auto", "digest"),
        ("full;q=0.5, shout;version=2;q=0.9", "shout"),
    ],
)
def test_the_first_mode_on_offer_is_used_and_named(client, wishes, used):
    reply = cut(client, upload(client, b"hello"), wishes)
    assert (reply.headers[MODE], reply.json()["mode"]) == (used, used)
    assert reply.headers[f"{MODE}-Version"] == ("2.1" if used == "shout" else "1.0")


def test_406_then_415_then_parameters(client):
    hello, other = upload(client, b"hello"), upload(client, b"goodbye")
    refused = cut(client, "ctx:aaaaaaaaaaa", "missing, shout;version=3")
    assert refused.status_code == 406 and {"digest", "shout"} <= set(refused.json()["supported"])
    assert cut(client, other, "shout", params={"wrong": 1}).status_code == 415
    assert cut(client, hello, "shout", params={"wrong": 1}).status_code == 400
    assert cut(client, other, "shout, full").json()["mode"] == "full"
    assert cut(client, upload(client, bytes(range(256)) * 4), "full").status_code == 415
    assert cut(client, "ctx:aaaaaaaaaaa").status_code == 404


@pytest.mark.parametrize("mode", ["selection", "workflow-step", "file-diff", "debug-context"])
def test_each_exact_mode_refuses_prose_and_gives_way_to_the_next(client, mode):
    prose = upload(client, b"Just a sentence.")
    for params in ({}, {"wrong": 1}, {"before": []}):
        assert cut(client, prose, mode, params=params).status_code == 415
    assert cut(client, prose, f"{mode}, digest").json()["mode"] == "digest"


def test_parameters_for_a_mode_that_gave_way_are_no_mistake(client):
    other = upload(client, b"goodbye")
    assert cut(client, other, "shout, full", params={"times": 2}).json()["mode"] == "full"
    assert cut(client, other, "shout, full", params={"wrong": 2}).status_code == 400


def test_a_large_upload_is_stored_cut_searched_and_deleted(client):
    lines = [f"2026-01-01 10:00:00 INFO request {n} served" for n in range(10_000)]
    lines[7000] = "2026-01-01 10:00:00 ERROR 支付网关超时"
    handle = upload(client, "\n".join(lines).encode(), name="api.log")
    made = cut(client, handle, question="支付网关", budget=200).json()
    assert "支付网关超时" in made["text"] and made["tokens"] == count_tokens(made["text"]) <= 200
    assert cut(client, handle, lines="7001-7001").json()["data"]["text"] == lines[7000]
    assert cut(client, handle, "shout").status_code == 415
    found = client.post("/v1/search", json={"query": "支付网关", "budget": 300}).json()
    assert found["hits"][0]["handle"] == handle and count_tokens(found["text"]) <= 300
    assert [client.delete(f"/v1/sources/{handle}").status_code for _ in range(2)] == [204, 404]
    assert client.post("/v1/search", json={"query": "支付网关"}).json()["hits"] == []


def test_an_envelope_from_creation_to_conflict_and_blame(service):
    orders, payments = (service.as_service(name, "shop") for name in ("order-service", "payment-service"))
    id = new_context(
        orders, {"type": "user_intent", "data": "cancel", "shared": True}, {"type": "order", "data": {}}
    )["id"]
    path = f"/v1/contexts/{id}"
    assert (
        payments.put(f"{path}/entities/user_intent", json={"data": "query", "version": 1}).status_code == 200
    )
    assert payments.put(f"{path}/entities/order", json={"data": 1, "version": 1}).status_code == 403
    stale = orders.put(f"{path}/entities/user_intent", json={"data": "refund", "version": 1})
    assert (stale.status_code, stale.json()["winner"]["source"], stale.json()["fields"]) == (
        409,
        "payment-service",
        ["user_intent"],
    )
    assert (
        orders.get(f"{path}/blame")
        .json()["fields"][0]["history"][1]["text"]
        .endswith("over order-service's cancel")
    )
    printed = service.cli("blame", id, "user_intent").stdout
    assert "payment-service set user_intent=query at" in printed
    assert service.cli("blame", id, "user_intent", "--url", service.url, "--tenant", "shop").stdout == printed

    some = orders.get(path, params={"types": "order,missing"})
    assert [entity["type"] for entity in some.json()["entities"]] == ["order"]
    assert some.headers["Cache-Control"] == stale.headers["Cache-Control"] == "no-store"
    assert orders.post("/v1/verify", content=some.content).status_code == 204
    assert orders.post("/v1/verify", json=some.json() | {"types": None}).json()["error"] == "forged"


def test_conversations_are_added_to_built_and_forked(client):
    said = [{"role": ("user", "assistant")[n % 2], "content": f"message {n} " * 20} for n in range(41)]
    assert (
        client.post("/v1/conversations/s/messages?user=li", json={"messages": said}).json()["messages"] == 41
    )
    fork = client.post("/v1/conversations/s/fork?user=li").json()["session"]
    client.post(
        f"/v1/conversations/{fork}/messages?user=li",
        json={"messages": [{"role": "user", "content": "which order?"}]},
    )
    id = new_context(
        client, {"type": "order", "data": {"id": "A-17"}}, {"type": "notes", "data": "lorem ipsum " * 5000}
    )["id"]

    def build(session, **headers):
        body = {"system_prompt": "Be brief.", "max_context_len": 600}
        return client.post(f"/v1/conversations/{session}/build?user=li", json=body, headers=headers)

    built = build(fork, **{"X-MCP-Context-ID": id}).json()
    text = "\n".join(message["content"] for message in built["messages"])
    assert "A-17" in text and "which order?" in text and count_tokens(text) <= built["tokens"] <= 600
    assert "which order?" not in build("s").text
    assert build("s", **{"X-MCP-Context-ID": "mcx-" + "0" * 32}).status_code == 404
    assert client.post("/v1/conversations/s/fork?user=wang").status_code == 404


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b"\xff\xfe", 400),
        (b'{"ttl": 5}', 400),
        (b'{"ttl_ms": 0}', 400),
        (b'{"entities": [{"type": "a", "data": 9007199254740993}]}', 400),
        (b'{"entities": [{"type": "a", "data": %b}]}' % (b"[" * 40 + b"]" * 40), 413),
        (b"[" * 100_000, 413),
        (b'{"entities": [{"type": "a", "data": "%b"}]}' % (b"x" * 300_000), 413),
        (b" " * (2**20 + 1), 413),
        (b"\xef\xbb\xbf{}", 201),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_bodies_get_a_clear_refusal(service, body, status):
    reply = service.owner.post("/v1/contexts", content=body)
    assert reply.status_code == status and (status == 201 or reply.json()["message"])


def test_an_upload_has_a_limit_even_without_a_stated_length(client):
    assert client.post("/v1/sources", content=(b"x" * 2**19 for _ in range(5))).status_code == 413


def test_unknown_paths_and_methods_are_problems_too(client):
    assert client.get("/v1/nothing").json()["error"] == "not_found"
    reply = client.delete("/v1/keys")
    assert reply.json()["status"] == 405 and "POST" in reply.headers["Allow"]


def test_a_crash_is_masked_and_the_log_holds_no_content_or_tokens(service):
    token = service.token("crasher")
    client = service.client(token)
    reply = cut(client, upload(client, b"hello, confidential"), "shout", question="crash")
    assert reply.status_code == 500 and "confidential" not in reply.text
    metrics = service.owner.get("/metrics").text
    assert 'ctxmode_request_seconds_count{interface="http",operation="create_slice",status="500"}' in metrics
    log = service.log.read_text()
    assert "RuntimeError" in log and "create_slice status=500" in log and "service=crasher" in log
    assert not any(secret in log + metrics for secret in ("confidential", token, service.owner_token))


def test_an_upload_replaces_the_earlier_one_of_its_name(client):
    for text in ("退货运费由买家承担。", "退货运费改由商家承担。"):
        upload(client, text.encode(), name="returns.md", kind="docs", keep="true")
    hits = client.post("/v1/search", json={"query": "退货运费谁承担"}).json()["hits"]
    assert [hit["text"] for hit in hits] == ["退货运费改由商家承担。"]
