"""Each interface as its users call it. A method prepares a feature, and returns the call to time."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from itertools import count

from tests.chat.proxy.provider import Provider, proxy
from tests.server.running import Running

COMMAND = [sys.executable, "-m", "ctxmode"]


class Interface(ExitStack):
    """Has a home, a project and a workspace of its own."""

    def __init__(self, folder):
        super().__init__()
        self.place, self.serial = (
            Running(folder, "[service]\nmax_body_mb = 256\nmax_upload_mb = 256"),
            count(),
        )
        self.start()

    def start(self):
        pass

    def cli(self, *arguments):
        # GNU time, as a child's peak memory would otherwise start from this process's.
        command = ["time", "-f", "%M", *COMMAND, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.place.project, env=self.place.env, capture_output=True)
        assert not done.returncode, done.stderr
        self.peak_kb = int(done.stderr.split()[-1])
        return done.stdout

    def indexed(self, folder):
        self.cli("add", folder)
        self.cli("search", "refund")


class Cli(Interface):
    def slice(self, file, params=None, **options):
        pairs = [f"--param={name}={value}" for name, value in (params or {}).items()]
        return partial(self.cli, "slice", file, *pairs, *(f"--{k}={v}" for k, v in options.items()))

    def add(self, folder):
        return partial(self.cli, "add", folder)

    def search(self, folder, query, *options):
        self.indexed(folder)
        return partial(self.cli, "search", query, *options)

    def retrieve(self, folder, query):
        return self.search(folder, query, "--retrieve")

    def run(self, file):
        return partial(self.cli, "run", "--", "cat", file)

    def script(self, file):
        return partial(self.cli, "script", file)

    def compare(self, file):
        return partial(self.cli, "compare", file)

    def export(self, folder):
        self.indexed(folder)
        return lambda: self.cli("export", folder.parent / f"backup{next(self.serial)}")

    def import_(self, folder):
        self.indexed(folder)
        self.cli("export", backup := folder.parent / "backup")
        return partial(self.cli, "import", backup, "--workspace", self.place.folder / f"{next(self.serial)}")


class Python(Interface):
    def start(self):
        os.environ.update(self.place.env)
        os.chdir(self.place.project)
        import ctxmode

        self.ctxmode, self.workspace = ctxmode, self.enter_context(ctxmode.Workspace())

    def slice(self, file, **options):
        return partial(self.workspace.slice, file, **options)

    def add(self, folder):
        return partial(self.workspace.add, folder)

    def search(self, folder, query):
        self.indexed(folder)
        return partial(self.workspace.search, query)

    def retrieve(self, folder, query):
        self.indexed(folder)
        return partial(self.workspace.retrieve, query)

    def script(self, file):
        codemode = self.enter_context(self.ctxmode.Codemode(workspace=self.workspace))
        return lambda: codemode.run(file.read_text()).ok

    def conversation(self, messages):
        chat, batches = self.ctxmode.ContextManager(workspace=self.workspace), turns(messages)
        return lambda: (chat.add_messages(next(batches)), chat.build_context())

    def export(self, folder):
        self.indexed(folder)
        return lambda: self.workspace.export(folder.parent / f"backup{next(self.serial)}")

    def import_(self, folder):
        self.indexed(folder)
        self.workspace.export(backup := folder.parent / "backup")
        other = self.enter_context(self.ctxmode.Workspace(self.place.folder / f"{next(self.serial)}"))
        return partial(other.import_, backup)


class Mcp(Interface):
    """Over standard input and output."""

    def start(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        server = subprocess.Popen([*COMMAND, "mcp"], cwd=self.place.project, env=self.place.env, **pipes)
        self.server, client = self.enter_context(server), {"name": "benchmark", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.tell(method="notifications/initialized")

    def tell(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}, default=str), file=self.server.stdin, flush=True)

    def ask(self, method, **params):
        self.tell(id=next(self.serial), method=method, params=params)
        result = json.loads(self.server.stdout.readline())["result"]
        assert not result.get("isError"), result
        return result

    def tool(self, name, **arguments):
        return partial(self.ask, "tools/call", name=name, arguments=arguments)

    def slice(self, file, **options):
        return self.tool("slice", source=file, **options)

    def search(self, folder, query):
        self.indexed(folder)
        return self.tool("search", query=query)

    def script(self, file):
        return self.tool("codemode", code=file.read_text())


class Rest(Interface):
    """A slice is an upload and then a request; once uploaded, only the request."""

    def start(self):
        self.enter_context(self.place)

    def call(self, name, path, body=None, **address):
        reply = self.place.owner.request("GET" if body is None else "POST", path.format(**address), json=body)
        assert reply.is_success, reply.text
        return reply.json()

    def upload(self, file):
        reply = self.place.owner.post("/v1/sources", content=file.read_bytes(), params={"name": file.name})
        return reply.raise_for_status().json()["handle"]

    def slice(self, file, params=None, **options):
        asked = {}

        def cut():
            if not asked:
                given = {k: self.upload(v) if k == "before" else v for k, v in (params or {}).items()}
                asked.update(options, source=self.upload(file), params=given)
            return self.call("CreateSlice", "/v1/slices", asked)

        return cut

    def add(self, folder):
        texts = [{"id": str(file), "text": file.read_text(encoding="utf-8")} for file in folder.iterdir()]
        return partial(self.call, "AddTexts", "/v1/texts", {"texts": texts})

    def search(self, folder, query):
        self.indexed(folder)
        return partial(self.call, "Search", "/v1/search", {"query": query})

    def conversation(self, messages):
        session, batches, path = f"s{next(self.serial)}", turns(messages), "/v1/conversations/{session}/"

        def turn():
            self.call("AddMessages", path + "messages", {"messages": next(batches)}, session=session)
            return self.call("BuildConversation", path + "build", {}, session=session)

        return turn

    def envelope(self, data):
        def round_trip():
            made = self.call("CreateContext", "/v1/contexts", {"entities": [{"type": "cart", "data": data}]})
            self.call("GetContext", "/v1/contexts/{id}", id=made["id"])
            return self.call("GetBlame", "/v1/contexts/{id}/blame", id=made["id"])

        return round_trip


class Grpc(Rest):
    def start(self):
        import grpc

        super().start()
        unlimited = [("grpc.max_receive_message_length", -1)]  # a large selection's data is over 4 MB
        self.channel = self.enter_context(grpc.insecure_channel(self.place.grpc, unlimited))

    def call(self, name, path, body=None, **address):
        from google.protobuf.message_factory import GetMessageClass

        from ctxmode.server.grpc.messages import SERVICE, plain

        method = SERVICE.methods_by_name[name]
        asked, replied = GetMessageClass(method.input_type), GetMessageClass(method.output_type)
        send = self.channel.unary_unary(
            f"/{SERVICE.full_name}/{name}", asked.SerializeToString, replied.FromString
        )
        login = [("authorization", f"Bearer {self.place.owner_token}")]
        reply = send(asked(**body or {}, **address), metadata=login)
        return plain(reply) if name in ("AddSource", "CreateContext") else reply

    def upload(self, file):
        return self.call("AddSource", "", {"content": file.read_bytes(), "name": file.name})["handle"]

    def envelope(self, data):
        return super().envelope({"struct_value": data})


class Proxy(Interface):
    def start(self):
        provider = self.enter_context(Provider())
        provider.reply = lambda handler: handler.send(200, b'{"usage": {"input_tokens": 1}}')
        self.place.url = self.enter_context(proxy(provider.url, "--budget", 4000, env=self.place.env))
        self.client = self.enter_context(self.place.client(""))

    def conversation(self, messages):
        body, batches = {"model": "gpt-4o", "messages": []}, turns(messages)

        def turn():
            body["messages"] += next(batches)
            return self.client.post("/v1/chat/completions", json=body).raise_for_status()

        return turn


def turns(history):
    """A whole history, and then a turn at a time."""
    yield history
    for n in count():
        yield [
            {"role": "assistant", "content": "Noted."},
            {"role": "user", "content": f"Was refund {n} paid?"},
        ]


INTERFACES = {"CLI": Cli, "Python": Python, "MCP": Mcp, "REST": Rest, "gRPC": Grpc, "proxy": Proxy}
