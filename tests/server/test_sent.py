"""The record of what went out, through the service."""

from tests.server.running import Running, upload

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def test_a_tenant_reads_back_what_it_was_sent(tmp_path):
    with Running(tmp_path) as service:
        shop = service.as_service("bot", "shop")
        handle = upload(shop, "".join(f"line number {n}\n" for n in range(3000)))
        asked = [{"source": handle, "budget": budget} for budget in (100, 200)]
        texts = [shop.post("/v1/slices", json=body).json()["text"] for body in asked]
        slices = shop.get("/v1/sent").json()["slices"]
        assert [(sent["caller"], sent["text"]) for sent in slices] == [("service", text) for text in texts]
        assert shop.get("/v1/sent", params={"before": slices[1]["id"]}).json()["slices"] == slices[:1]
        assert service.as_service("bot", "other").get("/v1/sent").json()["slices"] == []
        shop.delete(f"/v1/sources/{handle}")
        assert shop.get("/v1/sent").json()["slices"] == []

        message = {"role": "user", "content": f"My token is {SECRET}"}
        service.owner.post("/v1/conversations/s/messages", json={"messages": [message]})
        built = service.owner.post("/v1/conversations/s/build", json={"system_prompt": "Be brief."}).json()
        (window,) = service.owner.get("/v1/conversations/s/sent").json()["windows"]
        assert (window["request"], window["caller"]) == (built["request"], "service")
        assert "My token is [masked]" in service.as_service("bot").get("/v1/conversations/s/sent").text
        assert shop.get("/v1/conversations/s/sent").status_code == 404
