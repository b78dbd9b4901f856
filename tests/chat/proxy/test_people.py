"""Pins, and recall across one person's conversations."""

from urllib.parse import quote

import pytest
from starlette.testclient import TestClient

from ctxmode.chat.follower import Follower
from ctxmode.chat.proxy import Proxy
from tests.chat.proxy.provider import provider  # noqa: F401
from tests.chat.talks import user
from tests.chat.validators import text_of


@pytest.fixture
def client(provider, workspace):  # noqa: F811
    app = Proxy(provider.url, Follower(workspace, across_sessions=True), pins=["We close at six."])
    with TestClient(app, base_url="http://localhost") as opened:
        yield opened


@pytest.fixture
def sent(client, provider):  # noqa: F811
    def send(text, key="k", person="", pins=()):
        headers = [("authorization", f"Bearer {key}"), ("x-ctxmode-user", quote(person))]
        headers += [("x-ctxmode-pin", quote(pin)) for pin in pins]
        body = {"model": "gpt-4o", "messages": [user(text)]}
        client.post("/v1/chat/completions", json=body, headers=headers).raise_for_status()
        return text_of(provider.last["messages"])

    return send


def test_only_the_same_person_under_the_same_key_is_remembered(client, sent):
    question = "Which locker is mine?"
    sent("My locker is 4417.", person="安")
    sent("My locker is 9021.")
    assert "4417" in sent(question, person="安")
    for stranger in ({}, {"person": "bob"}, {"person": "安", "key": "other"}):
        assert "My locker" not in sent(question, **stranger)

    key = {"authorization": "Bearer k"}
    assert client.delete("/ctxmode/user", headers=key).status_code == 400
    deleted = client.delete("/ctxmode/user", headers=key | {"x-ctxmode-user": quote("安")})
    assert deleted.json() == {"conversations": 2}
    assert "4417" not in sent(question, person="安")


def test_a_request_brings_its_own_pins(sent):
    assert "We close at six.\n金卡会员\nOwes 5%\n" in sent("Hello", pins=["金卡会员", "Owes 5%"])
    assert "金卡会员" not in sent("Hello")
