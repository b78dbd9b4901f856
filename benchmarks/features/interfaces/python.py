"""Python, and the scripts that it runs."""

import json
import os
from functools import partial
from pathlib import Path

import ctxmode
from ctxmode import memory
from features.histories import first_question, turns
from features.interfaces.base import AGENT_BUDGET, Interface, ProjectSearching, Slicing


class Python(Slicing, ProjectSearching, Interface):
    """The library, in this process."""

    is_served = False
    shows_memory_growth = True

    def slice(self, source, **options):
        return partial(self.workspace.slice, source, **options)

    def add(self, folder):
        return partial(self.workspace.add, folder)

    def search(self, folder, query, **options):
        self.store_documents(folder)
        return partial(self.workspace.search, query, **options)

    def search_call(self, query):
        return partial(self.workspace.with_project().search, query)

    def index_project(self, folder):
        def index_and_search():
            project = self.workspace.with_project()
            project.catch_up()
            return project.search("cart")

        return index_and_search

    def retrieve(self, folder, query):
        self.store_documents(folder)
        return partial(self.workspace.retrieve, query)

    def evaluate(self, folder, file):
        from ctxmode.evaluation import evaluate, read_cases

        self.store_documents(folder)
        return lambda: evaluate(self.workspace, read_cases(file.read_text(encoding="utf-8"), file.name))

    def remove(self, folder):
        self.store_documents(folder)
        files = folder.iterdir()
        return lambda: self.workspace.remove(next(files))

    def script(self, file):
        codemode = self.enter_context(ctxmode.Codemode(workspace=self.workspace))
        return partial(_run_script, codemode, file.read_text())

    def keep_memory(self, earlier):
        self.store_memories(earlier)
        return lambda: memory.keep(self.workspace, self.new_name())

    def list_memories(self, earlier):
        self.store_memories(earlier)
        return partial(memory.memories, self.workspace)

    def forget_memory(self, earlier):
        ids = self.store_memories(earlier)
        return lambda: memory.forget(self.workspace, ids.pop())

    def conversation(self, messages):
        return partial(_take_turn, self._chat(), turns(messages))

    def answer_from_documents(self, folder):
        self.store_documents(folder)
        return partial(_take_turn, self._chat(), first_question(), knowledge=self.workspace)

    def recall_across_sessions(self, sessions):
        chat = self._chat(user=self.store_sessions(sessions), across_sessions=True)
        return partial(_take_turn, chat, first_question())

    def agent_conversation(self, steps):
        chat = self._chat(mode="agent", max_context_len=AGENT_BUDGET)
        return partial(_take_turn, chat, steps, format="anthropic")

    def export_conversation(self, messages):
        stored = self._chat()
        stored.add_messages(messages)
        return self._chat(session=stored.session).export

    def sent_slices(self, texts):
        self.store_slices(texts)
        return partial(self.workspace.sent, len(texts))

    def sent_windows(self, questions):
        return self._chat(session=self.store_windows(questions).session).sent

    def bill(self, folder):
        from ctxmode.agents import transcripts
        from ctxmode.agents.bill.report import summarise

        return lambda: summarise(transcripts.read(transcripts.find([folder])), self.workspace).usd

    def audit_usage(self, folder):
        """The part of an audit that grows with its user's history. The rest starts a real host."""
        from ctxmode.agents.audit.claude_code import ClaudeCodeAdapter
        from ctxmode.agents.audit.usage import Usage

        os.environ["CLAUDE_CONFIG_DIR"] = str(folder)
        return lambda: Usage(ClaudeCodeAdapter(Path.cwd())).sessions

    def export(self, folder):
        self.store_documents(folder)
        return lambda: self.workspace.export(self.new_path())

    def import_(self, folder):
        self.store_documents(folder)
        backup = self.new_path()
        self.workspace.export(backup)
        other = self.enter_context(ctxmode.Workspace(self.new_path()))
        return partial(other.import_, backup)

    def _chat(self, session=None, **options):
        return ctxmode.ContextManager(workspace=self.workspace, session=session or self.new_name(), **options)


class Scripts(Slicing, ProjectSearching, Interface):
    """Each call is a script that calls one tool."""

    is_served = False

    def start(self):
        self._codemode = self.enter_context(ctxmode.Codemode(workspace=self.workspace.with_project()))

    def tool(self, name, **arguments):
        code = f"await tools.{name}({json.dumps(arguments, default=str)})"
        return partial(_run_script, self._codemode, code)

    def slice(self, source, **options):
        return self.tool("slice", source=source, **options)

    def search_call(self, query, **options):
        return self.tool("search", query=query, **options)

    def keep_memory(self, earlier):
        self.store_memories(earlier)
        return lambda: self.tool("remember", text=self.new_name())()

    def list_memories(self, earlier):
        self.store_memories(earlier)
        return self.tool("memories")

    def forget_memory(self, earlier):
        ids = self.store_memories(earlier)
        return lambda: self.tool("forget", id=ids.pop())()


def _run_script(codemode, code):
    result = codemode.run(code)
    assert result.ok, result.text
    return result


def _take_turn(chat, batches, **options):
    chat.add_messages(next(batches))
    return chat.build(**options)
