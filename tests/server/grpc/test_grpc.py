import base64
import json
import shutil
import subprocess

import grpc
import pytest
from google.protobuf import json_format, message_factory

from ctxmode.server.grpc.messages import SERVICE
from tests.server.running import ROOT


@pytest.fixture
def call(service):
    token = service.token("order-service", "grpc")
    with grpc.insecure_channel(service.grpc) as channel:

        def call(name, request=None, **metadata):
            method = SERVICE.methods_by_name[name]
            asked, replied = map(message_factory.GetMessageClass, (method.input_type, method.output_type))
            send = channel.unary_unary(
                f"/{SERVICE.full_name}/{name}", asked.SerializeToString, replied.FromString
            )
            metadata = {"authorization": f"Bearer {token}"} | metadata
            try:
                reply, done = send.with_call(
                    json_format.ParseDict(request or {}, asked()), metadata=list(metadata.items())
                )
            except grpc.RpcError as error:
                return json.loads(dict(error.trailing_metadata())["ctxmode-problem-bin"]) | {
                    "code": error.code().name
                }
            return json_format.MessageToDict(reply, preserving_proto_field_name=True) | dict(
                done.initial_metadata()
            )

        yield call


def test_negotiation_gives_rests_errors(call):
    hello, other = (
        call("AddSource", {"content": base64.b64encode(text).decode()})["handle"]
        for text in (b"hello", b"bye")
    )

    def cut(source, modes, **params):
        return call("CreateSlice", {"source": source, "params": params}, **{"x-mcp-context-mode": modes})

    made = cut(hello, "missing, shout;version=2", times=2)
    assert (made["text"], made["x-mcp-context-mode"], made["data_json"]) == (
        "HELLOHELLO",
        "shout",
        '{"times":2}',
    )
    refused = cut(hello, "missing")
    assert (refused["code"], refused["status"]) == ("UNIMPLEMENTED", 406) and "shout" in refused["supported"]
    assert cut(other, "shout", wrong=1)["code"] == "FAILED_PRECONDITION"
    assert cut(hello, "shout", wrong=1)["code"] == "INVALID_ARGUMENT"
    assert cut("ctxmode.toml", "auto")["code"] == "PERMISSION_DENIED"
    assert call("ListModes", authorization="Bearer no")["code"] == "UNAUTHENTICATED"
    assert call("Search", {"query": "bye"})["hits"][0]["handle"] == other
    assert call("DeleteSource", {"handle": other}) == {}


def test_envelopes(call, service):
    id = call(
        "CreateContext", {"entities": [{"type": "t", "data": {"n": 1, "big": "订" * 9000}}], "ttl_ms": 60_000}
    )["id"]
    assert call("PutEntity", {"id": id, "type": "u", "data": None})["entities"][1]["data_json"] == "null"
    stale = call("PutEntity", {"type": "t", "data": {"n": 2}}, mcp_context_id=id)
    assert (stale["code"], stale["winner"]["source"], stale["fields"]) == (
        "ABORTED",
        "order-service",
        ["n", "big"],
    )
    read = call("GetContext", {"types": ["u"]}, mcp_context_id=id)
    assert service.as_service("x", "grpc").post("/v1/verify", content=read["signed_json"]).status_code == 204
    child = call("CreateContext", {"parent_id": id})["id"]
    assert call("GetTree", {"id": child})["root"] == call("RollBack", {"id": child})["id"] == id
    assert len(call("GetBlame", {"id": id})["fields"]) == 3
    assert read["key_id"] in [key["id"] for key in call("ListKeys")["keys"]]
    assert call("GetContext", {"id": "mcx-0"})["code"] == "NOT_FOUND"


def test_conversations_and_texts(call):
    assert (
        call("AddMessages", {"session": "s", "messages": [{"role": "user", "content": "你好"}]})["messages"]
        == 1
    )
    assert call("ForkConversation", {"session": "s", "into": "t"})["session"] == "t"
    assert call("BuildConversation", {"session": "t"})["messages"][-1]["content"] == "你好"
    assert len(call("AddTexts", {"texts": [{"id": "a", "text": "b"}]})["handles"]) == 1


def test_a_users_conversations(call):
    old = {"user": "ann", "session": "old"}
    new = {"user": "ann", "session": "new"}
    call("AddMessages", old | {"messages": [{"role": "user", "content": "My locker is 4417."}]})
    call("AddMessages", new | {"messages": [{"role": "user", "content": "Which locker is mine?"}]})
    assert "4417" in str(call("BuildConversation", new | {"across_sessions": True}))
    assert (
        call("AddPin", old | {"fact": "Gold"})["pins"] == call("ExportConversation", old)["pins"] == ["Gold"]
    )
    assert not call("DeletePin", old | {"fact": "Gold"}).get("pins")
    call("AddUsage", old | {"usage": {"input_tokens": 70}})
    assert int(call("GetUsage", old)["input"]) == 70
    assert "Check the handle" in call("ReadBack", old | {"handle": "ctx:abc"})["text"]
    assert call("ListConversations", {"user": "ann"})["total"] == 2
    call("DeleteConversation", old)
    assert call("DeleteUser", {"user": "ann"})["conversations"] == 1


def test_what_was_sent_is_given_back(call):
    handle = call("AddSource", {"content": base64.b64encode(b"what went out").decode()})["handle"]
    text = call("CreateSlice", {"source": handle})["text"]
    assert [sent["text"] for sent in call("ListSentSlices", {"limit": 1})["slices"]] == [text]

    call("AddMessages", {"session": "seen", "messages": [{"role": "user", "content": "你好"}]})
    built = call("BuildConversation", {"session": "seen"})
    (window,) = call("ListSentWindows", {"session": "seen"})["windows"]
    assert window["request"]["messages"] == built["messages"]


def test_no_number_is_rounded_unnoticed(call, service):
    def created(data):
        return call("CreateContext", {"entities": [{"type": "t", "data": data}]})

    assert "Send it as a string" in created({"ids": [2**53 + 1]})["message"]
    assert created([6.02e23, 2.0, True, {}])["entities"][0]["data_json"] == "[6.02e+23,2,true,{}]"
    text = {"id": "a", "text": "snowflake", "fields": {"order": 2**60 + 1}}
    service.as_service("x", "grpc").post("/v1/texts", json={"texts": [text]}).raise_for_status()
    assert call("Search", {"query": "snowflake"})["hits"][0]["fields"] == {"order": str(2**60 + 1)}


def test_grpcurl_works_by_reflection(service, require):
    def grpcurl(*arguments, body="{}"):
        command = [
            require(shutil.which("grpcurl", path=ROOT / ".tools/grpcurl/bin"), "grpcurl"),
            "-plaintext",
            "-H",
            f"authorization: Bearer {service.owner_token}",
        ]
        return subprocess.run(
            [*command, "-d", body, service.grpc, *arguments], capture_output=True, encoding="utf-8"
        )

    assert "ctxmode.v1.Ctxmode" in grpcurl("list").stdout
    assert "SERVING" in grpcurl("grpc.health.v1.Health/Check").stdout
    assert "NotFound" in grpcurl("grpc.health.v1.Health/Check", body='{"service": "other"}').stderr
    assert '"shout"' in grpcurl("ctxmode.v1.Ctxmode/ListModes").stdout
    made = json.loads(
        grpcurl("ctxmode.v1.Ctxmode/CreateContext", body='{"entities": [{"type": "a", "data": 1}]}').stdout
    )
    stale = grpcurl(
        "ctxmode.v1.Ctxmode/PutEntity", body=json.dumps({"id": made["id"], "type": "a", "data": 2})
    )
    assert "Aborted" in stale.stderr and "owner wrote version 1" in stale.stderr
