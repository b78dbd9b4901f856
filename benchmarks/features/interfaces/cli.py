"""The command line."""

import json
import subprocess
from functools import partial

from ctxmode.agents import ledger
from features.histories import AGENT_TOOLS
from features.interfaces.base import COMMAND, Interface, ProjectSearching, Slicing


class Cli(Slicing, ProjectSearching, Interface):
    """Each call starts a process."""

    shows_memory_growth = True

    def measure(self, call):
        cost = super().measure(call)
        return cost._replace(peak_mb=self._peak_kb / 1024)

    def call(self, *arguments, input=None, exit_code=0):
        # GNU time, as a child's peak memory would otherwise start from this process's.
        command = ["time", "-f", "%M", *COMMAND, *map(str, arguments)]
        done = subprocess.run(command, input=input, capture_output=True)
        assert done.returncode == exit_code, done.stderr
        self._peak_kb = int(done.stderr.split()[-1])
        return done.stdout

    def slice(self, source, params=None, terms=(), **options):
        flags = [f"--{name}={value}" for name, value in options.items()]
        flags += [f"--param={name}={value}" for name, value in (params or {}).items()]
        return partial(self.call, "slice", source, *flags, *_term_flags(terms))

    def add(self, folder):
        return partial(self.call, "add", folder)

    def search_call(self, query, terms=()):
        return partial(self.call, "search", query, *_term_flags(terms))

    def index_project(self, folder):
        return partial(self.call, "search", "--wait", "cart")

    def retrieve(self, folder, query):
        self.store_documents(folder)
        return partial(self.call, "search", "--retrieve", query)

    def evaluate(self, folder, file):
        self.store_documents(folder)
        return partial(self.call, "eval", file)

    def remove(self, folder):
        self.store_documents(folder)
        files = folder.iterdir()
        return lambda: self.call("remove", next(files))

    def run(self, file):
        return partial(self.call, "run", "--", "cat", file)

    def run_again(self, file):
        """A command that fails twice, with some other failures the second time."""
        failing = partial(self.call, "run", "--", "sh", "-c", f"cat {file}; exit 1", exit_code=1)
        failing()
        file.write_bytes(file.read_bytes().replace(b"test_a", b"test_new_a"))
        return failing

    def script(self, file):
        return partial(self.call, "script", file)

    def keep_memory(self, earlier):
        self.store_memories(earlier)
        return lambda: self.call("memory", "keep", self.new_name())

    def list_memories(self, earlier):
        self.store_memories(earlier)
        return partial(self.call, "memory", "list")

    def forget_memory(self, earlier):
        ids = self.store_memories(earlier)
        return lambda: self.call("memory", "forget", ids.pop())

    def agent_conversation(self, steps):
        request = {"model": "claude-sonnet-4-5", "tools": AGENT_TOOLS, "messages": []}
        line = {"format": "anthropic", "session": self.new_name(), "request": request}

        def step():
            request["messages"] += next(steps)
            return json.loads(self.call("window", input=json.dumps(line).encode()))["request"]

        return step

    def compare(self, file):
        return partial(self.call, "compare", file)

    def bill(self, folder):
        return partial(self.call, "bill", folder)

    def stats(self, slices):
        for number in range(slices):
            entry = ledger.Entry(tool="Bash", command=f"make {number % 40}", would_send=5000, sent=900)
            ledger.record(self.workspace, entry)
        return partial(self.call, "stats")

    def export(self, folder):
        self.store_documents(folder)
        return lambda: self.call("export", self.new_path())

    def import_(self, folder):
        self.store_documents(folder)
        backup = self.new_path()
        self.call("export", backup)
        return partial(self.call, "import", backup, "--workspace", self.new_path())


def _term_flags(terms):
    return [f"--term={term}" for term in terms]
