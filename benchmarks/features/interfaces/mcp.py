"""MCP, over standard input and output."""

import json
import subprocess
from functools import partial

from features.interfaces.base import COMMAND, Interface, ProjectSearching, Slicing


class Mcp(Slicing, ProjectSearching, Interface):
    """A bare client of `ctxmode mcp`."""

    def start(self):
        server = subprocess.Popen([*COMMAND, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._server = self.enter_context(server)
        client = {"name": "benchmark", "version": "1"}
        self._request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")

    def tool(self, name, **arguments):
        return partial(self._request, "tools/call", name=name, arguments=arguments)

    def slice(self, source, **options):
        return self.tool("slice", source=source, **options)

    def search_call(self, query, **options):
        return self.tool("search", query=query, **options)

    def script(self, file):
        return self.tool("codemode", code=file.read_text())

    def _send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}, default=str), file=self._server.stdin, flush=True)

    def _request(self, method, **params):
        self._send(id=next(self.serial), method=method, params=params)
        result = json.loads(self._server.stdout.readline())["result"]
        assert not result.get("isError"), result
        return result
