"""The symbol mode's callers against a language server's references, and its tokens against grep and a read.

usage: symbols.py CHECKOUT SOURCE_FOLDER SUFFIX SERVER…     as in: httpx httpx .py pyright-langserver --stdio
It samples functions and methods of SOURCE_FOLDER. A reference counts when a bracket follows it.
"""

import contextlib
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path
from urllib.parse import unquote, urlparse

from common import report

import ctxmode
from ctxmode.readers.uses import CodeFile
from ctxmode.text.tokens import count_tokens

SAMPLE = 60
LANGUAGES = {".py": "python", ".ts": "typescript"}
CALLED = re.compile(r"\s*(?:<[^;=]*>)?(?:\?\.)?\(")
DECLARES = re.compile(r"\b(?:def|function) $")


class LanguageServer:
    def __init__(self, command):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.ids = count()
        root = Path.cwd().as_uri()
        folders = [{"uri": root, "name": "project"}]
        self.ask("initialize", processId=None, rootUri=root, workspaceFolders=folders, capabilities={})
        self.send(method="initialized", params={})

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.process.stdin.flush()

    def ask(self, method, **params):
        number = next(self.ids)
        self.send(id=number, method=method, params=params)
        while True:
            headers = b"".join(iter(self.process.stdout.readline, b"\r\n"))
            message = json.loads(self.process.stdout.read(int(re.search(rb"Length: (\d+)", headers)[1])))
            if "method" not in message and message["id"] == number:
                return message.get("result")
            if "method" in message and "id" in message:
                self.send(id=message["id"], result=None)

    def open(self, path):
        document = {"uri": path.absolute().as_uri(), "version": 1, "text": path.read_text()}
        document["languageId"] = LANGUAGES[path.suffix]
        self.send(method="textDocument/didOpen", params={"textDocument": document})

    def calls(self, file, symbol):
        position = {"line": symbol.line - 1, "character": name_column(file, symbol)}
        document = {"uri": Path(file.name).absolute().as_uri()}
        context = {"includeDeclaration": False}
        found = set()
        references = self.ask(
            "textDocument/references", textDocument=document, position=position, context=context
        )
        for reference in references or ():
            path = Path(unquote(urlparse(reference["uri"]).path))
            start, end = reference["range"]["start"], reference["range"]["end"]
            line = path.read_text().split("\n")[end["line"]]
            is_call = CALLED.match(line, end["character"]) and not DECLARES.search(line[: start["character"]])
            if is_call and path.is_relative_to(Path.cwd()) and file.name.endswith(path.suffix):
                found.add((path.relative_to(Path.cwd()).as_posix(), end["line"] + 1))
        return found


def name_column(file, symbol):
    found = re.search(rf"\b{re.escape(symbol.name)}\b", file.lines[symbol.line - 1])
    return found.start() if found else 0


def functions(folder, suffix):
    found = []
    for path in sorted(Path(folder).rglob(f"*{suffix}")):
        file = CodeFile(path.as_posix(), path.read_text())
        for symbol in file.symbols if "test" not in path.name else ():
            is_special = symbol.name.startswith("__") or symbol.name == "constructor"
            if symbol.kind in ("function", "method") and symbol.name.isidentifier() and not is_special:
                found.append((file, symbol))
    return random.Random(0).sample(found, SAMPLE)


def main(checkout, folder, suffix, *command):
    totals = Counter()
    with (
        contextlib.chdir(checkout),
        tempfile.TemporaryDirectory() as store,
        ctxmode.Workspace(store) as workspace,
    ):
        server = LanguageServer(command)
        for path in Path().rglob(f"*{suffix}"):
            server.open(path)
        for file, symbol in functions(folder, suffix):
            cut = workspace.slice(".", mode="symbol", name=f"{file.name}:{symbol.path}")
            callers = [caller for found in cut.data["definitions"] for caller in found["callers"]]
            ours = {(caller["path"], caller["line"]) for caller in callers if caller["path"].endswith(suffix)}
            sure = ours - {(caller["path"], caller["line"]) for caller in callers if caller["guess"]}
            theirs = server.calls(file, symbol)
            totals.update(theirs=len(theirs), ours=len(ours), sure=len(sure))
            totals.update(right=len(ours & theirs), sure_right=len(sure & theirs))
            grep = subprocess.run(["git", "grep", "-Inw", symbol.name], capture_output=True, errors="replace")
            totals.update(tokens=cut.tokens, plain_tokens=count_tokens(grep.stdout) + count_tokens(file.text))
        server.process.kill()
    report(
        {
            "calls": totals["theirs"],
            "precision_unmarked": totals["sure_right"] / totals["sure"],
            "recall_unmarked": totals["sure_right"] / totals["theirs"],
            "precision_with_guesses": totals["right"] / totals["ours"],
            "recall_with_guesses": totals["right"] / totals["theirs"],
            "share_of_tokens": totals["tokens"] / totals["plain_tokens"],
        }
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
