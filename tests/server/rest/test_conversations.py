import re

from tests.chat.talks import assistant, rows, tool_step, user

ANN = {"user": "ann"}


def add(client, session, messages, params=ANN):
    client.post(
        f"/v1/conversations/{session}/messages", params=params, json={"messages": messages}
    ).raise_for_status()


def build(client, session, params=ANN, **body):
    return client.post(f"/v1/conversations/{session}/build", params=params, json=body).json()


def test_a_user_is_listed_exported_remembered_and_deleted_within_a_tenant(service):
    ours = service.as_service("bot", "shop")
    theirs = service.as_service("bot", "rival")
    add(ours, "old", [user("My locker is 4417."), assistant("Noted.")])
    for client, params in ((ours, ANN), (ours, {"user": "bob"}), (theirs, ANN)):
        add(client, "new", [user("Which locker is mine?")], params)
        is_recalled = "4417" in str(build(client, "new", params, across_sessions=True))
        assert is_recalled == (client is ours and params is ANN)
    assert "4417" not in str(build(ours, "new"))

    listed = ours.get("/v1/conversations", params=ANN).json()["conversations"]
    assert {(entry["session"], entry["messages"]) for entry in listed} == {("old", 2), ("new", 1)}
    page = ours.get("/v1/conversations", params={"limit": 2, "offset": 2}).json()
    assert (len(page["conversations"]), page["total"]) == (1, 3)
    assert ours.get("/v1/conversations/old", params=ANN).json()["messages"][1]["content"] == "Noted."
    for method in ("GET", "DELETE"):
        assert theirs.request(method, "/v1/conversations/old", params=ANN).status_code == 404
        assert ours.request(method, "/v1/conversations/old").status_code == 404
    assert service.as_service("reader", "shop", ["read"]).delete("/v1/users/ann").status_code == 403

    assert ours.delete("/v1/conversations/old", params=ANN).status_code == 204
    assert "4417" not in str(build(ours, "new", across_sessions=True))
    assert ours.delete("/v1/users/ann").json() == {"conversations": 1}
    assert (
        ours.get("/v1/conversations").json()["total"] == theirs.get("/v1/conversations").json()["total"] == 1
    )


def test_pins_read_back_and_usage(service):
    client = service.as_service("bot", "tools")
    path = "/v1/conversations/s"
    assert client.post(f"{path}/pins", params=ANN, json={"fact": "金卡会员"}).json() == {"pins": ["金卡会员"]}
    add(client, "s", [user("What is in stock?"), *tool_step("c", rows(900))])
    built = build(client, "s", read_back=True, max_context_len=1000)
    assert "金卡会员" in str(built["messages"]) and built["tools"][0]["function"]["name"] == "read_back"
    wanted = {"handle": re.search(r"ctx:\w+", built["messages"][-1]["content"])[0], "lines": "500-501"}
    assert "item 499:" in client.post(f"{path}/read_back", params=ANN, json=wanted).json()["text"]
    assert client.delete(f"{path}/pins", params=ANN | {"fact": "金卡会员"}).json() == {"pins": []}

    usage = {"prompt_tokens": 70, "completion_tokens": 12}
    add(client, "s", [{"choices": [{"message": assistant("Plenty.")}], "usage": usage}])
    assert client.post(f"{path}/usage", params=ANN, json={"usage": usage}).json()["requests"] == 2
    assert client.post(f"{path}/usage", params=ANN, json={"usage": {}}).status_code == 400
    assert client.get(f"{path}/usage", params=ANN).json()["input"] == 140
