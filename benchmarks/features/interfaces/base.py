"""What the interfaces share: a scratch home, and ways to fill its workspace."""

import os
import subprocess
import sys
from contextlib import ExitStack
from functools import cached_property
from itertools import count

import ctxmode
from ctxmode import memory
from features.meter import measure
from tests.server.running import Running

COMMAND = [sys.executable, "-m", "ctxmode"]
AGENT_BUDGET = 10_000_000  # tokens: a host keeps its own history inside the limit
_SETTINGS = "[service]\nmax_body_mb = 256\nmax_upload_mb = 256"


class Interface(ExitStack):
    """Moves this process into a home, a project and a workspace of its own."""

    is_served = True
    """Whether other processes do the work, and this one is only their client."""
    shows_memory_growth = False
    """A server keeps memory from earlier rows, so only a new process shows what a row needs."""

    def __init__(self, folder):
        super().__init__()
        self.place = Running(folder, _SETTINGS)
        self.serial = count()
        os.environ.update(self.place.env)
        os.chdir(self.place.project)
        self.start()

    def start(self):
        pass

    def measure(self, call):
        return measure(call, self.is_served)

    @cached_property
    def workspace(self):
        return self.enter_context(ctxmode.Workspace())

    def new_name(self):
        return f"name{next(self.serial)}"

    def new_path(self):
        return self.place.folder / self.new_name()

    def store_documents(self, folder):
        """In other processes, which leave nothing in this one's memory."""
        self._run_command("add", folder)
        self.store_project()

    def store_project(self):
        self._run_command("search", "--wait", "refund")

    def store_memories(self, texts):
        """Returns their ids."""
        ids = [memory.keep(self.workspace, text).id for text in texts]
        self.workspace.catch_up()
        return ids

    def store_sessions(self, sessions):
        """Returns their user."""
        user = self.new_name()
        for messages in sessions:
            chat = ctxmode.ContextManager(workspace=self.workspace, user=user, session=self.new_name())
            chat.add_messages(messages)
        return user

    def store_slices(self, texts):
        for text in texts:
            self.workspace.slice(text.encode())

    def store_windows(self, questions):
        """Returns the conversation that sent them."""
        chat = ctxmode.ContextManager(workspace=self.workspace, session=self.new_name())
        for question in questions:
            chat.add_message("user", question)
            chat.build()
            chat.add_message("assistant", "Noted.")
        return chat

    def _run_command(self, *arguments):
        subprocess.run([*COMMAND, *arguments], capture_output=True, check=True)


class Slicing:
    """What follows from an interface's `slice`."""

    def slice_change(self, source):
        before = source.with_name(f"old-{source.name}")
        text = source.read_bytes()
        before.write_bytes(text)
        source.write_bytes(text.replace(b"failed", b"paid").replace(b"customer", b"buyer"))
        return self.slice(source, params={"before": str(before)})


class ProjectSearching:
    """The features that follow from an interface's `search_call`, if that covers the project's files."""

    def search(self, folder, query, **options):
        self.store_documents(folder)
        return self.search_call(query, **options)

    def search_after_edit(self, folder, query):
        self.store_project()
        search = self.search_call(query)

        def edit_and_search():
            with (folder / "shop" / "cart.py").open("a") as file:
                file.write(f"# {self.new_name()}\n")
            return search()

        return edit_and_search
