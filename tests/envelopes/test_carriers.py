import asyncio
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc as grpcio
import httpx2
import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from starlette.responses import JSONResponse
from starlette.testclient import TestClient

from ctxmode.envelopes.carriers import current, grpc, kafka, using
from ctxmode.envelopes.carriers.http import HEADER, ContextMiddleware, httpx_hooks
from ctxmode.envelopes.client import Client
from ctxmode.envelopes.types import NewEntity, Stale
from ctxmode.errors import BadInput, Denied, NotFound, Unavailable, UnknownMode
from tests.server.running import ROOT
from tests.servers import free_port

ID = "mcx-" + "0" * 32


@pytest.fixture
def client(service):
    with Client(service.url, service.token("orders", "carriers")) as opened:
        yield opened


def test_the_client_covers_envelopes_and_raises_the_services_errors(client):
    made = client.create([NewEntity(type="订单 a.b?", data={"n": 1}, shared=True)])
    assert client.put(made.id, "订单 a.b?", {"n": 2}, 1).get("订单 a.b?").version == 2
    with pytest.raises(Stale) as refused:
        client.put(made.id, "订单 a.b?", {"n": 3}, 1)
    assert (refused.value.current.data, refused.value.fields) == ({"n": 2}, ["n"])
    child = client.create({"tab": 2}, parent_id=made.id)
    assert [entity.type for entity in client.get(child.id, ["tab"]).entities] == ["tab"]
    assert client.tree(child.id).root == client.roll_back(child.id).id == made.id
    assert len(client.blame(made.id).fields[0].history) == 2
    for id in (ID, "..", "../modes", ""):
        with pytest.raises(NotFound):
            client.get(id)


def test_the_client_slices_and_searches(client):
    handle = client.add_source(b"hello, parcel")
    assert client.slice(handle, mode="nothing, shout", times=2).text == "HELLO, PARCEL" * 2
    assert client.search("parcel")[0].handle == handle
    assert "shout" in [mode["name"] for mode in client.modes()]
    with pytest.raises(UnknownMode):
        client.slice(handle, mode="nothing")
    with pytest.raises(Denied):
        client.slice("ctxmode.toml")


def test_update_loses_nothing_and_a_client_follows_a_rotation(client, service):
    made = client.create()
    service.owner.post("/v1/keys", headers={"X-Ctxmode-Tenant": "carriers"}).raise_for_status()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: client.update(made.id, "n", lambda n: (n or 0) + 1), range(20)))
    now = client.get(made.id)
    assert now.get("n").data == 20 and now.key_id != made.key_id


def test_the_middleware_loads_a_good_context_and_refuses_the_rest(client, service):
    async def app(scope, receive, send):
        await JSONResponse(current() and current().get("user").data)(scope, receive, send)

    ours, theirs = (
        client.create({"user": "Li"}).id,
        Client(service.url, service.token("x", "other")).create().id,
    )
    browser = TestClient(ContextMiddleware(app, client))
    assert browser.get("/", headers={HEADER: ours}).json() == "Li"
    assert browser.get("/").json() is None
    assert [browser.get("/", headers={HEADER: id}).status_code for id in (ID, theirs, "junk")] == [403] * 3
    assert TestClient(ContextMiddleware(app, client, required=True)).get("/").status_code == 403
    down = Client(f"http://127.0.0.1:{free_port()}", "token")
    assert TestClient(ContextMiddleware(app, down)).get("/", headers={HEADER: ours}).status_code == 503
    with pytest.raises(Unavailable):
        down.get(ours)


def test_http_carries_the_id_to_listed_hosts_only_even_through_a_redirect():
    def answer(request):
        if request.url.path == "/away":
            return httpx2.Response(302, headers={"Location": "http://elsewhere.test/"})
        return httpx2.Response(200, json=request.headers.get(HEADER, ""))

    hooks = httpx_hooks(["*.shop.test", "pay.test:8443"])
    options = {"transport": httpx2.MockTransport(answer), "event_hooks": hooks, "follow_redirects": True}
    plain = httpx2.Client(**options)
    assert plain.get("http://a.shop.test").json() == ""
    with using(ID):
        assert plain.get("http://a.shop.test").json() == plain.get("https://pay.test:8443").json() == ID
        assert asyncio.run(httpx2.AsyncClient(**options).get("http://a.shop.test")).json() == ID
        for url in ("http://a.shop.test/away", "https://pay.test", "http://a.shop.test.elsewhere.test"):
            assert plain.get(url).json() == ""
    with pytest.raises(BadInput), using("x\r\nInjected: 1"):
        pass


def test_grpc_carries_the_id_to_listed_hosts_only(client, service):
    def read(hosts):
        with grpc.channel(service.grpc, hosts) as channel:
            token = [("authorization", f"Bearer {service.token('reader', 'carriers')}")]
            return channel.unary_unary("/ctxmode.v1.Ctxmode/GetContext")(b"", metadata=token)

    with using(made := client.create()):
        assert made.id.encode() in read(["127.0.0.1"])
        with pytest.raises(Exception, match="missing required field `id`"):
            read(["127.0.0.1:1"])
        assert grpc.metadata("dns:///[::1]:50051", ["[::1]:50051"]) == [("mcp_context_id", made.id)]


def test_a_bad_context_ends_a_grpc_call_with_or_without_asyncio(client):
    def plain(request, call):
        with grpc.received(call, client) as envelope:
            return envelope.id.encode()

    async def asynchronous(request, call):
        return plain(request, call)

    def handlers(behaviour):
        return [
            grpcio.method_handlers_generic_handler(
                "S", {"M": grpcio.unary_unary_rpc_method_handler(behaviour)}
            )
        ]

    def check(port):
        with grpc.channel(f"127.0.0.1:{port}", ["127.0.0.1"]) as channel:
            with using(made := client.create()):
                assert channel.unary_unary("/S/M")(b"") == made.id.encode()
            with using(ID), pytest.raises(grpcio.RpcError, match="PERMISSION_DENIED"):
                channel.unary_unary("/S/M")(b"")

    async def check_both():
        threaded = grpcio.server(ThreadPoolExecutor(1), handlers(plain))
        aio = grpcio.aio.server(handlers=handlers(asynchronous))
        ports = [server.add_insecure_port("127.0.0.1:0") for server in (threaded, aio)]
        threaded.start(), await aio.start()
        for port in ports:
            await asyncio.to_thread(check, port)
        threaded.stop(0), await aio.stop(0)

    asyncio.run(check_both())


def test_the_client_renews_its_token_and_keeps_it_from_a_proxy(service, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("NO_PROXY", "")
    tokens = ["expired"]
    with Client(service.url, lambda: tokens[-1]) as client:
        with pytest.raises(Denied):
            client.modes()
        tokens.append(service.owner_token)
        assert client.modes()


def test_kafka_carries_the_id_in_the_body_or_a_header(client):
    cluster = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (broker,) = cluster.list_topics(timeout=30).brokers.values()
    config, made = {"bootstrap.servers": f"{broker.host}:{broker.port}"}, client.create()
    with using(made):
        relayed = {"a": 1, "mcp_context": {"id": ID}}
        for hosts, value in ((["127.0.0.1"], relayed), (["127.0.0.1"], b"\xff"), (["kafka.test"], relayed)):
            producer = kafka.Producer(config, hosts)
            producer.produce("orders", value, partition=0, headers={"mcp_context_id": ID})
            producer.flush(30)

    consumer = Consumer(config | {"group.id": "test"})
    consumer.assign([TopicPartition("orders", 0, OFFSET_BEGINNING)])
    messages = consumer.consume(3, 30)
    consumer.close()
    assert json.loads(messages[0].value()) == {"a": 1, "mcp_context": {"id": made.id, "version": "1.0"}}
    assert (messages[1].value(), messages[1].headers()) == (b"\xff", [("mcp_context_id", made.id.encode())])
    for message, expected in zip(messages, (made, made, None), strict=True):
        with kafka.received(message, client):
            assert current() == expected
    with pytest.raises(BadInput, match=r"2\.0"):
        kafka.id_in(b'{"mcp_context": {"id": "x", "version": "2.0"}}')
    with pytest.raises(BadInput, match="is not"):
        kafka.id_in(b'{"mcp_context": "x"}')
    assert kafka.id_in(b'{"mcp_context": {"id": "x", "version": 1.0}}') == "x"


def test_the_example_reproduces_the_overwrite():
    command = [sys.executable, "-B", ROOT / "examples" / "services" / "run.py"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ, timeout=120)
    assert done.returncode == 0, done.stderr
    assert "payment-service set user_intent=query at" in done.stdout
    assert "over order-service's cancel" in done.stdout
    assert "bot-service: looking up order" in done.stdout
    assert "bot-service: cancelling order" in done.stdout


def test_an_empty_token_does_not_fall_back_to_the_environments(monkeypatch):
    monkeypatch.setenv("CTXMODE_TOKEN", "the-owners")
    with pytest.raises(BadInput, match="needs a token"):
        Client(token="")
    Client().close()
