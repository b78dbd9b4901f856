"""`ctxmode proxy`, before a provider that answers at once."""

from functools import cache

from features.histories import AGENT_TOOLS, first_question, turns
from features.interfaces.base import Interface
from tests.chat.proxy.provider import Provider, proxy

_BUDGET = ("--budget", 4000)


class Proxy(Interface):
    """An app that sends its whole history with each request."""

    def start(self):
        self._provider = self.enter_context(Provider())
        self._provider.reply = lambda handler: handler.send(200, b'{"usage": {"input_tokens": 1}}')
        self._client = cache(self._start_proxy)

    def conversation(self, messages):
        return self._app(self._client(*_BUDGET), turns(messages))

    def answer_from_documents(self, folder):
        self.store_documents(folder)
        return self._app(self._client(*_BUDGET, "--knowledge"), first_question())

    def recall_across_sessions(self, sessions):
        client = self._client(*_BUDGET, "--across-sessions", "--workspace", self.place.store)
        headers = {"X-Ctxmode-User": self.new_name()}
        for messages in sessions:
            self._app(client, turns(messages), headers=headers)()
        return self._app(client, first_question(), headers=headers)

    def agent_conversation(self, steps):
        fields = {"model": "claude-sonnet-4-5", "max_tokens": 1000, "tools": AGENT_TOOLS}
        return self._app(self._client("--mode", "agent"), steps, path="/v1/messages", **fields)

    def _start_proxy(self, *options):
        self.place.url = self.enter_context(proxy(self._provider.url, *options))
        return self.enter_context(self.place.client("key"))

    def _app(self, client, batches, *, path="/v1/chat/completions", headers=None, **fields):
        body = {"model": "gpt-4o", "messages": [], **fields}

        def take_turn():
            body["messages"] += next(batches)
            return client.post(path, json=body, headers=headers).raise_for_status()

        return take_turn
