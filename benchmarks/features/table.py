"""Every feature: the interfaces' method that offers it, and how to make that method's arguments."""

import json

from features import files, histories, outputs
from features.inputs import QUESTION, TERMS

_FORMATS = {
    "log": outputs.log,
    "grep": outputs.grep,
    "listing": outputs.listing,
    "git log": outputs.git_log,
    "one line": files.one_line,
    "json": files.json_document,
    "jsonl": files.json_lines,
    "yaml": files.yaml,
    "xml": files.xml,
    "csv": files.csv,
    "html": files.html,
    "markdown": files.markdown,
    "code": files.code,
    "notebook": files.notebook,
    "pdf": files.pdf,
    "docx": files.docx,
    "xlsx": files.xlsx,
    "pptx": files.pptx,
}
_READ_ALL = """\
const paths = await tools.find({path: FOLDER});
return (await Promise.all(paths.map((path) => tools.read({path})))).join().length"""


class Feature:
    """Each of `arguments` is a value, or a function that makes one from an `Inputs`."""

    def __init__(self, method, **arguments):
        self.method = method
        self._arguments = arguments

    def prepare(self, interface, inputs):
        """The call to time."""
        arguments = {}
        for name, value in self._arguments.items():
            arguments[name] = value(inputs) if callable(value) else value
        return getattr(interface, self.method)(**arguments)


def _slice(source, **options):
    return Feature("slice", source=source, **options)


def _digests():
    features = {}
    for name, make in _FORMATS.items():
        features[f"digest {name}"] = _slice(make)
        features[f"digest {name}, asked"] = _slice(make, question=QUESTION)
    return features


def _script(make_folder, code):
    """In the code, FOLDER stands for the folder's path."""

    def write(inputs):
        folder = json.dumps(str(make_folder(inputs)))
        return inputs.save("script.js", [code.replace("FOLDER", folder)])

    return Feature("script", file=write)


def _code_tool(call):
    return _script(files.project, f"return (await tools.{call}).length")


def _sentences(inputs):
    return [inputs.said(12) for _ in range(inputs.size // 10)]


def _chat_file(inputs):
    return inputs.save("chat.json", [json.dumps(histories.messages(inputs, inputs.size // 20))])


def _cart(inputs):
    return {f"item{number}": inputs.said() for number in range(inputs.size // 20)}


FEATURES = {
    **_digests(),
    "findings pytest": _slice(outputs.pytest_run),
    "findings pytest, asked": _slice(outputs.pytest_run, question="why did the total's test fail?"),
    "findings go test": _slice(outputs.go_test_run),
    "findings junit": _slice(outputs.junit_report),
    "findings lint": _slice(outputs.lint_run),
    "terms": _slice(outputs.log, question=QUESTION, terms=TERMS),
    "grep": _slice(outputs.log, grep="ERROR|超时 refund"),
    "range": _slice(outputs.log, lines="20-40"),
    "ranges": _slice(outputs.log, lines="20-24,50-54,90-94"),
    "pointer": _slice(files.json_document, lines="/orders/20"),
    "map": _slice(files.project),
    "map, asked": _slice(files.project, question=QUESTION),
    "symbol": _slice(files.project, params={"name": "Cart.total"}),
    "selection design": _slice(files.design, params={"node": "1:7"}),
    "selection code": _slice(files.code, params={"node": "step_7"}),
    "selection page": _slice(files.html, params={"node": "main"}),
    "workflow-step": _slice(files.approval, params={"step": "s7"}),
    "file-diff patch": _slice(files.patch),
    "file-diff code": Feature("slice_change", source=files.code),
    "file-diff json": Feature("slice_change", source=files.json_document),
    "debug-context": _slice(files.stops),
    "add": Feature("add", folder=files.documents),
    "search": Feature("search", folder=files.documents, query=QUESTION),
    "search, terms": Feature("search", folder=files.documents, query=QUESTION, terms=TERMS),
    "search code after an edit": Feature("search_after_edit", folder=files.project, query="cart total"),
    "index code": Feature("index_project", folder=files.project),
    "retrieve": Feature("retrieve", folder=files.documents, query="refund warehouse"),
    "eval": Feature("evaluate", folder=files.documents, file=files.questions),
    "remove": Feature("remove", folder=files.documents),
    "run": Feature("run", file=outputs.log),
    "run, findings": Feature("run", file=outputs.pytest_run),
    "run again, findings": Feature("run_again", file=outputs.pytest_run),
    "script read": _script(files.documents, _READ_ALL),
    "script grep": _code_tool('grep({path: FOLDER, pattern: "total"})'),
    "script symbols": _code_tool("symbols({path: FOLDER})"),
    "script references": _code_tool('references({path: FOLDER, name: "Cart.total"})'),
    "script match": _code_tool('match({path: FOLDER, pattern: "$CART.total()"})'),
    "memory keep": Feature("keep_memory", earlier=_sentences),
    "memory list": Feature("list_memories", earlier=_sentences),
    "memory forget": Feature("forget_memory", earlier=_sentences),
    "conversation": Feature("conversation", messages=histories.messages),
    "conversation, knowledge": Feature("answer_from_documents", folder=files.documents),
    "conversation, across sessions": Feature("recall_across_sessions", sessions=histories.sessions),
    "conversation, agent mode": Feature("agent_conversation", steps=histories.agent_steps),
    "conversations listed": Feature("list_conversations", sessions=histories.sessions),
    "conversation exported": Feature("export_conversation", messages=histories.messages),
    "compare": Feature("compare", file=_chat_file),
    "sent slices": Feature("sent_slices", texts=_sentences),
    "sent windows": Feature("sent_windows", questions=_sentences),
    "bill": Feature("bill", folder=histories.transcripts),
    "audit's reading of transcripts": Feature("audit_usage", folder=histories.transcripts),
    "stats": Feature("stats", slices=lambda inputs: inputs.size),
    "envelope": Feature("envelope", data=_cart),
    "envelope's blame after edits": Feature("blame_after_edits", data=_cart),
    "export": Feature("export", folder=files.documents),
    "import": Feature("import_", folder=files.documents),
}
