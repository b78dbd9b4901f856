import gzip
import json
import os
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import anthropic
import httpx2
import openai
import pytest
import zstandard

from ctxmode import ContextManager, Workspace
from ctxmode.chat import conversations, delete_user
from ctxmode.chat.follower import Follower
from tests.chat.generated import TOOLS, Talk
from tests.chat.proxy.provider import FORMATS, Provider, proxy
from tests.chat.talks import assistant, filler, rows, user
from tests.chat.validators import text_of, tokens_of
from tests.servers import eventually

CHAT = "/v1/chat/completions"
LONG = [user("My locker is 4417."), assistant("Noted."), *filler(80)]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    env = os.environ | {"CTXMODE_HOME": str(tmp_path_factory.mktemp("home"))}
    with Provider() as provider, proxy(provider.url, "--budget", 1000, env=env) as url:
        yield provider, url


@pytest.fixture
def provider(running):
    running[0].clear()
    return running[0]


@pytest.fixture
def client(running, request):
    with httpx2.Client(
        base_url=running[1], headers={"authorization": f"Bearer {request.node.name}"}
    ) as opened:
        yield opened


def body_of(path, messages, **more):
    system = {"system": "Be brief."} if path == "/v1/messages" else {"instructions": "Be brief."}
    if path == CHAT:
        system, messages = {}, [{"role": "system", "content": "Be brief."}, *messages]
    return {"model": "gpt-4o", "input" if path == "/v1/responses" else "messages": messages, **system, **more}


def session_of(client, messages, **headers):
    return client.post(CHAT, json=body_of(CHAT, messages), headers=headers).headers["x-ctxmode-session"]


@pytest.mark.parametrize("path", FORMATS)
def test_what_fits_goes_byte_for_byte(provider, client, path):
    body = json.dumps(body_of(path, [user("你好")], future=1.10), indent=3).encode()
    headers = {"x-custom": "1", "x-ctxmode-session": "s"}
    assert client.post(f"{path}?beta=true", content=body, headers=headers).status_code == 200
    (seen,) = provider.seen
    assert (seen.body, seen.path, seen.headers["x-custom"]) == (body, f"{path}?beta=true", "1")
    assert seen.headers["authorization"] == client.headers["authorization"]
    assert "x-ctxmode-session" not in seen.headers


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("path", FORMATS)
def test_a_long_history_is_fitted_and_its_usage_recorded(provider, client, path, stream):
    more = {"max_tokens": 300, "prompt_cache_key": "k", "stream": stream}
    assert client.post(path, json=body_of(path, [*LONG, user("Which locker?")], **more)).status_code == 200
    sent = provider.last
    assert tokens_of(sent) <= 700 and more.items() <= sent.items()
    assert "4417" in text_of(sent) and text_of(sent).count("Be brief.") == 1
    total = eventually(lambda: (used := client.get("/ctxmode/usage").json()["total"])["requests"] and used)
    assert (total["input"], total["cached"], total["output"]) == (tokens_of(sent), 2, 3)


def test_a_header_picks_the_mode(provider, client):
    def post(mode):
        return client.post(CHAT, json=body_of(CHAT, LONG), headers={"x-ctxmode-window": mode})

    assert post("hybrid").is_success and "4417" in text_of(provider.last)
    assert post("sliding").is_success and "4417" not in text_of(provider.last)
    assert post("full").json()["error"]["code"] == "context_length_exceeded"
    assert post("nope").status_code == 400 and len(provider.seen) == 2


def test_edits_and_retries_are_branches_and_keys_are_apart(provider, client):
    first = session_of(client, [*LONG, user("One")])
    assert session_of(client, [*LONG, user("One")]) == first
    assert session_of(client, [*LONG, user("One"), assistant("A"), user("Two")]) == first
    edited = [user("My locker is 9001."), *LONG[1:], user("Which locker?")]
    assert session_of(client, edited) != first
    assert "9001" in text_of(provider.last) and "4417" not in text_of(provider.last)
    branch = session_of(client, [*LONG, user("One"), assistant("B"), user("Three")])
    assert (
        session_of(client, [*LONG, user("One"), assistant("A"), user("Two"), user("Four")]) == first != branch
    )
    assert session_of(client, [*LONG, user("One")], authorization="Bearer other") not in (first, branch)


def test_a_header_names_the_session(provider, client):
    named = {"x-ctxmode-session": "ticket-7"}
    assert session_of(client, LONG, **named) == session_of(client, [*LONG, user("a")], **named) == "ticket-7"
    assert session_of(client, [*LONG, user("b")], **named).startswith("ticket-7~")
    assert session_of(client, [user("Which locker?")], **named, authorization="Bearer other") == "ticket-7"
    assert "4417" not in text_of(provider.last)


def test_a_clients_moving_breakpoints_do_not_hide_the_conversation(provider, client):
    marker, sessions = {"type": "ephemeral", "ttl": "1h"}, set()
    for end in (121, 123):
        last = user([{"type": "text", "text": LONG[end - 1]["content"], "cache_control": marker}])
        reply = client.post("/v1/messages", json=body_of("/v1/messages", [*LONG[: end - 1], last]))
        sessions.add(reply.headers["x-ctxmode-session"])
    assert len(sessions) == 1 and provider.last["system"][0]["cache_control"] == marker


@pytest.mark.parametrize("path", FORMATS)
def test_an_overflow_is_retried_once_and_remembered(provider, client, path):
    provider.limit, history = 400, LONG[:41]
    assert client.post(path, json=body_of(path, history)).is_success and len(provider.seen) == 2
    assert client.post(path, json=body_of(path, LONG[:43])).is_success and len(provider.seen) == 3
    provider.reply = lambda handler: handler.send(400, b'{"error": {"code": "context_length_exceeded"}}')
    reply = client.post(path, json=body_of(path, LONG[:45]))
    assert reply.json() == {"error": {"code": "context_length_exceeded"}} and len(provider.seen) == 5


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", "/v1/models?a=%20b", b""),
        ("PUT", "/odd/a%2Fb", b"\xff\x00"),
        ("POST", CHAT, b"{not json"),
        ("POST", CHAT, b'{"messages": [{"role": "wizard", "content": 1}]}'),
        ("POST", "/v1/responses", json.dumps({"previous_response_id": "r", "input": LONG}).encode()),
        ("POST", "/v1/messages", json.dumps({"thread": {"type": "create"}, "messages": LONG}).encode()),
        ("POST", "/v1/responses", json.dumps({"input": [*LONG, {"type": "compaction_trigger"}]}).encode()),
        ("POST", "/v1/messages/count_tokens", json.dumps({"messages": LONG}).encode()),
        ("POST", "/v1/embeddings", json.dumps({"input": [rows(900)]}).encode()),
        ("POST", "/v1/threads/t/messages", json.dumps(user(rows(900))).encode()),
        ("POST", "/v1/files", bytes(range(256)) * 900),
        ("POST", "/v1/audio/transcriptions", bytes(range(256)) * 900),
        ("POST", CHAT, json.dumps({"messages": [{"role": "wizard", "data": "A1b2" * 900}]}).encode()),
    ],
    ids=range(13),
)
def test_errors_and_all_else_pass_through(provider, client, method, path, body):
    headers = [
        ("retry-after", "7"),
        ("set-cookie", "a=1"),
        ("set-cookie", "b=2"),
        ("content-encoding", "gzip"),
    ]
    provider.reply = lambda handler: handler.send(429, gzip.compress(b"slow down"), "text/odd", headers)
    reply = client.request(method, path, content=body)
    assert (reply.status_code, reply.content, reply.headers["retry-after"]) == (429, b"slow down", "7")
    assert (
        reply.headers.get_list("set-cookie") == ["a=1", "b=2"] and reply.headers["content-type"] == "text/odd"
    )
    (seen,) = provider.seen
    assert (seen.method, seen.path, seen.body, seen.headers["cookie"]) == (method, path, body, None)


def test_a_stream_arrives_as_it_is_made_and_hanging_up_reaches_the_provider(provider, client):
    closed = threading.Event()

    def reply(handler):
        handler.send(200, b"data: one\n\n", "text/event-stream", length=999)
        handler.rfile.read(1)
        closed.set()

    provider.reply = reply
    with client.stream("POST", CHAT, json=body_of(CHAT, LONG)) as stream:
        assert next(stream.iter_bytes()) == b"data: one\n\n"
    assert closed.wait(30)


def test_a_broken_stream_is_seen_as_broken(provider, client):
    def reply(handler):
        handler.send(200, b"data: one\n\n", "text/event-stream", length=999)
        handler.close_connection = True

    provider.reply = reply
    with pytest.raises(httpx2.RemoteProtocolError):
        client.post(CHAT, json=body_of(CHAT, LONG))


def test_it_answers_only_local_names_and_refuses_what_cannot_fit(provider, client):
    assert client.base_url.host == "127.0.0.1"
    assert client.get("/v1/models", headers={"host": "example.com"}).status_code == 403
    refused = client.post("/v1/messages", json={"system": rows(200), "messages": [user("hi")]})
    assert refused.json()["type"] == "error" and not provider.seen


def test_a_workspace_keeps_history_but_never_a_key(provider, tmp_path):
    key, sessions = {"authorization": "Bearer sk-very-secret"}, []
    for end, path in ((101, CHAT), (103, "/chat/completions")):
        with proxy(f"{provider.url}/v1/", "--workspace", tmp_path, "--keep-days", 2) as url:
            reply = httpx2.post(url + path, json=body_of(CHAT, LONG[:end]), headers=key)
            sessions.append(reply.raise_for_status().headers["x-ctxmode-session"])
    assert not any(b"very-secret" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    with Workspace(tmp_path) as workspace:
        (stored,) = conversations(workspace)
        assert sessions == [stored.session] * 2 and stored.messages == 103
        assert stored.expires - stored.updated == pytest.approx(2 * 86400, abs=120)
        delete_user(workspace, stored.user)
        assert workspace.store.records.spaces() == ["keys"]


def test_a_provider_that_is_down_gives_502(cli):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with proxy(f"http://127.0.0.1:{silent.getsockname()[1]}") as url:
            assert httpx2.post(url + CHAT, json=body_of(CHAT, LONG)).status_code == 502
    assert "must start with http" in cli("proxy", "--port", 0, "--upstream", "nowhere").err


def test_memory_is_bounded():
    follower = Follower(memory=500_000)
    for number in range(200):
        with follower.following([user(f"hello {number}")], "openai", "ann", size=1000) as chat:
            assert len(chat) == 1
    assert 10 < len(follower.conversations("ann")) < 20


def test_what_is_recalled_from_other_conversations_counts_as_memory(workspace):
    earlier = ContextManager(workspace=workspace, user="ann", session="earlier")
    earlier.add_messages([user(f"note {number}") for number in range(200)])
    follower = Follower(workspace, memory=1_000_000, across_sessions=True)
    for number in range(10):
        with follower.following(
            [user(f"Which note is {number}?")], "openai", "ann", is_one_person=True
        ) as chat:
            chat.build()
    assert len(follower.conversations("ann")) == 2


def test_people_who_share_a_key_and_a_greeting_never_see_each_other(provider, client):
    def talk(number):
        history = [
            user("Hi"),
            assistant("Hello!"),
            user(f"My locker is L{number}X."),
            *LONG[1:],
            user("Which locker?"),
        ]
        for end in (1, 3, 101, len(history)):
            client.post(CHAT, json=body_of(CHAT, history[:end], user=str(number))).raise_for_status()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(talk, range(8)))
    for request in (json.loads(seen.body) for seen in provider.seen):
        lockers = set(re.findall(r"L(\d)X", text_of(request)))
        assert lockers == ({request["user"]} if len(request["messages"]) > 2 else set())


def test_an_overflow_that_no_window_mends_is_passed_on_and_forgotten(provider, client):
    provider.limit = 1
    for _ in range(2):
        assert "prompt is too long" in client.post(CHAT, json=body_of(CHAT, [user("Hello")])).text
    assert len(provider.seen) == 2
    provider.clear()
    assert client.post(CHAT, json=body_of(CHAT, [user("Hello")])).is_success


def test_one_inflated_usage_does_not_end_a_conversation(provider, client):
    messages = [{"role": "system", "content": rows(40)}, user("Search the web.")]
    provider.reply = lambda handler: handler.send(200, b'{"usage": {"prompt_tokens": 90000}}')
    client.post(CHAT, json={"model": "gpt-4o", "messages": messages})
    eventually(lambda: client.get("/ctxmode/usage").json()["total"]["requests"])
    messages += [assistant("Found it."), user("Thanks.")]
    assert client.post(CHAT, json={"model": "gpt-4o", "messages": messages}).is_success


@pytest.mark.parametrize(
    ("encoding", "pack"),
    [
        ("gzip", lambda text: gzip.compress(text.encode())),
        ("zstd", lambda text: zstandard.compress(text.encode())),
        ("identity", lambda text: text.encode("utf-8-sig")),
        ("identity", lambda text: text.encode("utf-16")),
        ("identity", lambda text: text.replace("Which", "\\ud83d Which").encode()),
    ],
)
def test_a_body_is_read_however_it_is_packed(provider, client, encoding, pack):
    provider.reply, headers = lambda handler: handler.send(200, b"{}"), {"content-encoding": encoding}
    short, long = (pack(json.dumps(body_of(CHAT, [*before, user("Which locker?")]))) for before in ([], LONG))
    for body in (short, long):
        assert client.post(CHAT, content=body, headers=headers).is_success
    assert (provider.seen[0].body, provider.seen[0].headers["content-encoding"]) == (short, encoding)
    assert tokens_of(provider.last) <= 1000 and "content-encoding" not in provider.seen[1].headers


def test_legacy_functions_and_null_content_are_fitted(provider, client):
    call = {"role": "assistant", "content": None, "function_call": {"name": "f", "arguments": "{}"}}
    last = [user(None), call, {"role": "function", "name": "f", "content": None}]
    assert client.post(CHAT, json=body_of(CHAT, [*LONG, *last])).is_success
    assert tokens_of(provider.last) <= 1000 and provider.last["messages"][-1]["role"] == "function"


@pytest.mark.parametrize("kind", [{}, {"type": None}, {"type": "item_reference"}])
def test_a_reference_to_a_stored_item_is_fitted(provider, client, kind):
    provider.reply = lambda handler: handler.send(200, b"{}")
    last = [user("Go on."), {"id": "msg_1", **kind}, user("And then?")]
    assert client.post("/v1/responses", json=body_of("/v1/responses", [*LONG, *last])).is_success
    assert provider.last["input"][-3:] == last and len(provider.last["input"]) < len(LONG)


@pytest.mark.parametrize(("path", "sent"), [("/batches/b", "/v1/batches/b"), ("/health", "/health")])
def test_an_sdks_other_routes_need_no_version_in_the_base_url(provider, client, path, sent):
    client.get(path)
    assert [seen.path for seen in provider.seen] == [sent]


def test_what_cannot_be_read_is_never_sent_over_the_budget(provider, client):
    refused = client.post(CHAT, json=body_of(CHAT, [*LONG, {"role": "wizard", "content": "Hm."}]))
    assert refused.status_code == 400 and "wizard" in refused.text
    for encoding, body in (("br", b"?"), ("gzip", b"plain"), ("zstd", zstandard.compress(bytes(65 << 20)))):
        assert client.post(CHAT, content=body, headers={"content-encoding": encoding}).status_code == 400
    assert not provider.seen


@pytest.mark.parametrize(
    "marker", [{"cache_control": {"type": "ephemeral"}}, {"prompt_cache_breakpoint": {"mode": "explicit"}}]
)
def test_a_chat_clients_breakpoints_are_put_back_in_its_window(provider, client, marker):
    sessions = set()
    for end in (121, 123):
        last = user([{"type": "text", "text": LONG[end - 1]["content"], **marker}])
        sessions.add(session_of(client, [*LONG[: end - 1], last]))
    assert len(sessions) == 1 and json.dumps(marker)[1:-1] in json.dumps(provider.last["messages"][-3:])


def test_an_overflow_inside_a_stream_makes_the_next_window_smaller(provider, client):
    failed = {"type": "response.failed", "response": {"error": {"code": "context_length_exceeded"}}}
    provider.reply = lambda handler: handler.send(
        200, f"data: {json.dumps(failed)}\n\n".encode(), "text/event-stream"
    )

    def tokens():
        return int(client.post("/v1/responses", json={"input": LONG[:31]}).headers["x-ctxmode-tokens"])

    first = tokens()
    assert eventually(lambda: tokens() < first)


def test_a_body_survives_an_offer_of_http_2(provider, client):
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": "AAMAAABk"}
    assert client.post(CHAT, json=body_of(CHAT, [user("Hello")]), headers=offer).is_success
    assert "Hello" in text_of(provider.last) and "http2-settings" not in provider.seen[0].headers


@pytest.mark.parametrize("format", ["openai", "responses", "anthropic"])
def test_the_sdks_retry_a_rate_limit_and_understand_a_refusal(provider, running, format):
    def limited(handler):
        provider.reply = None
        handler.send(429, b"{}", headers=[("retry-after-ms", 1)])

    sdk = anthropic.Anthropic if format == "anthropic" else openai.OpenAI
    with sdk(base_url=running[1], api_key=format) as client:
        if format == "responses":
            create = partial(client.responses.create, input=LONG)
        else:
            api = client.messages if format == "anthropic" else client.chat.completions
            create = partial(api.create, messages=LONG, max_tokens=50)
        provider.reply = limited
        assert create(model="m").usage and provider.seen[0].body == provider.seen[1].body
        with pytest.raises(
            (openai.BadRequestError, anthropic.BadRequestError), match="ctxmode proxy: The context"
        ):
            create(model="m", extra_headers={"X-Ctxmode-Window": "full"})


@pytest.mark.parametrize("marker", [None, {"type": "ephemeral"}])
def test_a_breakpoint_on_a_whole_message_does_not_hide_the_conversation(client, marker):
    histories = ([*LONG[:end], LONG[end] | {"cache_control": marker}] for end in (120, 122))
    assert len({session_of(client, history) for history in histories}) == 1


@pytest.mark.parametrize("mode", ["sliding", "cache", "summary", "retrieval", "hybrid"])
@pytest.mark.parametrize("path", FORMATS)
def test_generated_histories_reach_the_provider_valid(provider, client, path, mode):
    provider.reply = lambda handler: handler.send(200, b"{}")

    def send(history, system, reply_tokens):
        body = body_of(path, history, tools=TOOLS, max_tokens=reply_tokens // 4)
        if path == "/v1/messages":
            body["system"] = system
        reply = client.post(path, json=body, headers={"x-ctxmode-window": mode})
        assert reply.is_success, reply.text
        return provider.last

    Talk(FORMATS[path], mode).run(send, steps=16)


def test_thinking_that_the_provider_refuses_is_left_out_from_then_on(provider, client):
    def reply(handler):
        is_stale = b"elsewhere" in provider.seen[-1].body
        handler.send(400 if is_stale else 200, b'{"error": "Invalid `signature` in `thinking` block"}')

    provider.reply = reply
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "elsewhere"}
    history = [user("Hi."), assistant([thinking, {"type": "text", "text": "Hello."}]), user("Go on.")]
    for messages, requests in ((history, 2), ([*history, assistant("Yes."), user("More.")], 3)):
        assert client.post("/v1/messages", json=body_of("/v1/messages", messages)).is_success
        assert len(provider.seen) == requests
