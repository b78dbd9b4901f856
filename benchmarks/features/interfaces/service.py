"""`ctxmode serve`, over REST and gRPC."""

from functools import cache, partial
from pathlib import Path

from features.histories import first_question, turns
from features.interfaces.base import AGENT_BUDGET, Interface, Slicing

_ROUTES = {
    "AddTexts": "POST /v1/texts",
    "DeleteSource": "DELETE /v1/sources/{handle}",
    "CreateSlice": "POST /v1/slices",
    "Search": "POST /v1/search",
    "AddMessages": "POST /v1/conversations/{session}/messages",
    "BuildConversation": "POST /v1/conversations/{session}/build",
    "ListConversations": "GET /v1/conversations",
    "ExportConversation": "GET /v1/conversations/{session}",
    "ListSentSlices": "GET /v1/sent",
    "ListSentWindows": "GET /v1/conversations/{session}/sent",
    "CreateContext": "POST /v1/contexts",
    "GetContext": "GET /v1/contexts/{id}",
    "PutEntity": "PUT /v1/contexts/{id}/entities/{type}",
    "GetBlame": "GET /v1/contexts/{id}/blame",
}
_LONGEST_PAGE = 1000
_SCOPES = ("read", "write", "files")  # a folder cannot be uploaded, so it is named by its path


class Rest(Slicing, Interface):
    """A file's slice is an upload and then a request; once it is uploaded, only the request."""

    def start(self):
        self.token = self.place.token("benchmark", scopes=_SCOPES)
        self._client = self.enter_context(self.place).client(self.token)

    def call(self, operation, body=None, **address):
        """`address` fills in the path, and the rest of it is the query."""
        method, path = _ROUTES[operation].split()
        query = {name: value for name, value in address.items() if f"{{{name}}}" not in path}
        reply = self._client.request(method, path.format(**address), params=query, json=body)
        assert reply.is_success, reply.text
        return reply

    def upload(self, file):
        reply = self._client.post("/v1/sources", content=file.read_bytes(), params={"name": file.name})
        return reply.raise_for_status().json()["handle"]

    def create_context(self, data):
        return self.call("CreateContext", {"entities": [{"type": "cart", "data": data}]}).json()["id"]

    def entity_data(self, data):
        return data

    def slice(self, source, params=None, **options):
        @cache
        def request():
            sent = dict(params or {})
            if "before" in sent:
                sent["before"] = self.upload(Path(sent["before"]))
            reference = str(source) if source.is_dir() else self.upload(source)
            return {"source": reference, "params": sent, **options}

        return lambda: self.call("CreateSlice", request())

    def add(self, folder):
        texts = [{"id": str(file), "text": file.read_text(encoding="utf-8")} for file in folder.iterdir()]
        return partial(self.call, "AddTexts", {"texts": texts})

    def search(self, folder, query, **options):
        self.store_documents(folder)
        return partial(self.call, "Search", {"query": query, **options})

    def remove(self, folder):
        self.store_documents(folder)
        files = folder.iterdir()
        handles = (self.workspace.library.named(str(file))[0] for file in files)
        return lambda: self.call("DeleteSource", handle=next(handles))

    def conversation(self, messages):
        return partial(self._take_turn, turns(messages), {}, session=self.new_name())

    def recall_across_sessions(self, sessions):
        address = {"user": self.store_sessions(sessions), "session": self.new_name()}
        return partial(self._take_turn, first_question(), {"across_sessions": True}, **address)

    def agent_conversation(self, steps):
        options = {"mode": "agent", "format": "anthropic", "max_context_len": AGENT_BUDGET}
        return partial(self._take_turn, steps, options, session=self.new_name())

    def list_conversations(self, sessions):
        return partial(self.call, "ListConversations", user=self.store_sessions(sessions))

    def export_conversation(self, messages):
        session = self.new_name()
        self.call("AddMessages", {"messages": messages}, session=session)
        return partial(self.call, "ExportConversation", session=session)

    def sent_slices(self, texts):
        self.store_slices(texts)
        return partial(self.call, "ListSentSlices", limit=min(len(texts), _LONGEST_PAGE))

    def sent_windows(self, questions):
        session = self.store_windows(questions).session
        return partial(self.call, "ListSentWindows", session=session, limit=_LONGEST_PAGE)

    def envelope(self, data):
        def round_trip():
            id = self.create_context(self.entity_data(data))
            self.call("GetContext", id=id)
            return self.call("GetBlame", id=id)

        return round_trip

    def blame_after_edits(self, data):
        id = self.create_context(self.entity_data({}))
        for version, (item, note) in enumerate(data.items(), 1):
            edit = {"data": self.entity_data({"item": item, "note": note}), "version": version}
            self.call("PutEntity", edit, id=id, type="cart")
        return partial(self.call, "GetBlame", id=id)

    def _take_turn(self, batches, options, **address):
        self.call("AddMessages", {"messages": next(batches)}, **address)
        return self.call("BuildConversation", options, **address)


class Grpc(Rest):
    """The same operations, from a client made of the service's own descriptors."""

    def start(self):
        import grpc

        super().start()
        unlimited = [("grpc.max_receive_message_length", -1)]  # a large selection's data is over 4 MB
        self._channel = self.enter_context(grpc.insecure_channel(self.place.grpc, unlimited))

    def call(self, operation, body=None, **address):
        from google.protobuf.message_factory import GetMessageClass

        from ctxmode.server.grpc.messages import SERVICE

        method = SERVICE.methods_by_name[operation]
        request_type = GetMessageClass(method.input_type)
        reply_type = GetMessageClass(method.output_type)
        path = f"/{SERVICE.full_name}/{operation}"
        send = self._channel.unary_unary(path, request_type.SerializeToString, reply_type.FromString)
        login = [("authorization", f"Bearer {self.token}")]
        return send(request_type(**body or {}, **address), metadata=login)

    def upload(self, file):
        return self.call("AddSource", {"content": file.read_bytes(), "name": file.name}).handle

    def create_context(self, data):
        return self.call("CreateContext", {"entities": [{"type": "cart", "data": data}]}).id

    def entity_data(self, data):
        return {"struct_value": data}
