import asyncio
import random
from unittest.mock import Mock

from ctxmode.server.rest import protocol

PLAIN = b"POST /a HTTP/1.1\r\nContent-Length: 5\r\n\r\nhello"
OFFER = b"POST /b HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 5\r\n\r\nworld"


def test_whole_requests_arrive_at_once_and_without_offers_however_packets_divide_them(monkeypatch):
    received = bytearray()
    monkeypatch.setattr(protocol, "HttpToolsProtocol", lambda: Mock(data_received=received.extend))
    rng = random.Random(1)

    def declined(data):
        return data.replace(b"Upgrade: h2c\r\n", b"")

    async def send(requests):
        connection = protocol.HttpProtocol()
        connection.connection_made(Mock(is_closing=lambda: False))
        stream = b"".join(requests)
        sent = 0
        while sent < len(stream):
            size = rng.choice([1, 3, 20, 70, 200])
            connection.data_received(stream[sent : sent + size])
            sent += size
            whole = b""
            for request in requests:
                if len(whole + request) > sent:
                    break
                whole += request
            assert received.startswith(declined(whole))
        assert received == declined(stream)

    for _ in range(200):
        received.clear()
        asyncio.run(send(rng.choices([PLAIN, OFFER], k=5)))
