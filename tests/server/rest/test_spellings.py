"""The ways in which callers write the same request."""

import json
import socket
import time
from contextlib import suppress
from http.client import HTTPResponse

import httpx2
import pytest

from ctxmode.envelopes.client import Client
from ctxmode.errors import BadInput
from tests.server.running import new_context, upload


def test_entities_can_be_an_object_by_type(service):
    made = service.owner.post(
        "/v1/contexts", json={"entities": {"order": {"data": 1, "shared": True}}}
    ).json()
    assert [(one["type"], one["data"], one["shared"]) for one in made["entities"]] == [("order", 1, True)]
    assert service.owner.post("/v1/contexts").json()["entities"] == []
    assert service.owner.post("/v1/contexts", json={"entities": {"a\n": {"data": 1}}}).status_code == 400


def test_an_entity_can_be_written_back_as_it_was_read(service):
    orders = service.as_service("orders")
    made = new_context(orders, {"type": "order", "data": 1, "timestamp": "yesterday"})
    path, entity = f"/v1/contexts/{made['id']}/entities", made["entities"][0]
    (written,) = orders.put(f"{path}/order", json=entity | {"data": 2, "owner": "me"}).json()["entities"]
    assert (written["data"], written["version"], written["owner"]) == (2, 2, "orders")
    assert orders.put(f"{path}/other", json=entity).status_code == 400
    assert orders.put(f"{path}/order", json={"data": 3, "version": None}).status_code == 409
    assert orders.put(f"{path}/new", json={"data": 3, "version": None}).status_code == 200


def test_types_are_asked_for_in_any_usual_way(service):
    id = new_context(service.owner, *({"type": name, "data": 1} for name in "abc"))["id"]
    for query in ("types=a,b", "types=a,%20b", "type=a&type=b"):
        assert [
            one["type"] for one in service.owner.get(f"/v1/contexts/{id}?{query}").json()["entities"]
        ] == ["a", "b"]


def test_arguments_in_a_body_are_heeded(service):
    path, tenant = "/v1/conversations/spelt", {"X-Ctxmode-Tenant": "spellings"}
    service.owner.post(f"{path}/messages?user=li", json={"messages": [{"role": "user", "content": "hi"}]})
    forked = service.owner.post(f"{path}/fork", json={"user": "li", "into": "tab"})
    assert forked.json() == {"session": "tab", "messages": 1}
    assert len(service.owner.post("/v1/keys", json={"revoke": True}, headers=tenant).json()["keys"]) == 1


def test_mcp_takes_the_header_s_name_in_any_case_and_answers_with_it(service):
    params = {
        "name": "slice",
        "arguments": {"source": upload(service.owner, b"hello")},
        "_meta": {"x-mcp-context-mode": "shout/2.1"},
    }
    reply = service.owner.post(
        "/mcp",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
        headers={"Accept": "application/json, text/event-stream"},
    )
    assert reply.headers["X-MCP-Context-Mode"] == "shout"


def test_a_refused_path_names_the_scope_and_no_folder(service):
    refused = service.owner.post("/v1/slices", json={"source": "notes.txt"})
    assert (
        refused.status_code == 403 and "`files`" in refused.text and str(service.project) not in refused.text
    )


def test_a_health_check_needs_no_host(service):
    with socket.create_connection(("127.0.0.1", service.owner.base_url.port)) as connection:
        connection.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 200")


def test_the_client_takes_one_type_and_alters_no_data(service):
    with Client(service.url, service.owner_token) as client:
        id = client.create({"order": 1, "profile": 2}).id
        assert [entity.data for entity in client.get(id, "order").entities] == [1]
        for data in ({"total": float("nan")}, object()):
            with pytest.raises(BadInput):
                client.put(id, "order", data, 1)


@pytest.mark.parametrize("pause", [0, 0.1])
@pytest.mark.parametrize(
    "framed",
    [b"Content-Length: 5\r\n\r\n|hello", b"Transfer-Encoding: chunked\r\n\r\n|5\r\nhello\r\n0\r\n\r\n"],
)
def test_an_offer_of_http_2_as_java_makes_it_loses_no_body(service, framed, pause):
    request = (
        b"POST /v1/sources HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade, HTTP2-Settings\r\n"
        b"Upgrade: h2c\r\nHTTP2-Settings: AAEAAEAA\r\nAuthorization: Bearer %b\r\n%b"
    ) % (service.owner_token.encode(), framed)
    with socket.create_connection(("127.0.0.1", service.owner.base_url.port)) as connection:
        for _ in range(2):
            for piece in request.split(b"|") if pause else [request.replace(b"|", b"")]:
                connection.sendall(piece)
                time.sleep(pause)
            (reply := HTTPResponse(connection)).begin()
            assert json.load(reply) == {"handle": upload(service.owner, b"hello")}


def test_a_reply_without_a_body_is_not_held_back(service):
    reply = service.owner.head("/v1/modes", timeout=5)
    assert (reply.status_code, reply.content) == (200, b"") and int(reply.headers["Content-Length"]) > 0


def test_headers_have_a_limit(service):
    with suppress(httpx2.TransportError):  # the refusal can come while they are still being sent
        assert service.owner.get("/healthz", headers={"X-Long": "x" * 2**21}).status_code == 400


def test_trailers_have_the_same_limit(service):
    head = b"POST /v1/sources HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %b\r\n"
    request = head % service.owner_token.encode() + b"Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n"
    address = ("127.0.0.1", service.owner.base_url.port)
    with socket.create_connection(address) as connection, suppress(ConnectionError):
        connection.sendall(request + b"X-Long: %b\r\n\r\n" % (b"x" * 2**21))
        assert connection.recv(12) == b"HTTP/1.1 400"


def test_the_limit_is_for_each_request_however_packets_divide_them(service):
    request = b"GET /healthz HTTP/1.1\r\nX-Long: %b\r\n\r\n" % (b"x" * 100_000)
    with socket.create_connection(("127.0.0.1", service.owner.base_url.port)) as connection:
        connection.sendall(request[:50])
        for _ in range(15):
            connection.sendall(request[50:] + request[:50])
            (reply := HTTPResponse(connection)).begin()
            assert json.load(reply) == {"status": "ok"}


def test_a_wrapped_body_is_refused_and_not_stored_as_it_is(service):
    refused = service.owner.post("/v1/sources", content=b"x", headers={"Content-Encoding": "gzip"})
    assert (refused.status_code, refused.headers["Accept-Encoding"]) == (415, "identity")
    assert service.owner.post("/v1/sources", files={"file": b"x"}).status_code == 415


def test_a_redirect_behind_tls_stays_on_https(service):
    moved = service.owner.get("/ui", headers={"X-Forwarded-Proto": "https"})
    assert moved.headers["Location"].startswith("https://")


def test_chinese_in_a_url_must_be_percent_encoded_utf_8(service):
    said = {"messages": [{"role": "user", "content": "hi"}]}
    service.owner.post("/v1/conversations/会话/messages?user=李", json=said).raise_for_status()
    with socket.create_connection(("127.0.0.1", service.owner.base_url.port)) as connection:
        connection.sendall("POST /v1/sources?name=日志 HTTP/1.1\r\n\r\n".encode())
        assert b"percent-encoded" in connection.recv(1000)
    for garbled in (
        "%C0%EE/messages",
        "s/messages?user=%C0%EE",
    ):  # many GBK names would become the same U+FFFD
        assert service.owner.post(f"/v1/conversations/{garbled}", json=said).status_code == 400
