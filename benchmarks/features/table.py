"""Every feature: the interfaces' method that offers it, and how to make that method's arguments."""

import json

from features.inputs import QUESTION, Inputs

_FORMATS = "log one_line json jsonl yaml csv html markdown code grep listing git_log pdf docx xlsx"


def _slice(make, **options):
    return "slice", lambda inputs: {"file": make(inputs), **options}


def _diff(make):
    def arguments(inputs):
        after, before = inputs.revised(make)
        return {"file": after, "params": {"before": before}}

    return "slice", arguments


def _folder(method, **more):
    return method, lambda inputs: {"folder": inputs.documents(), **more}


def _script(inputs):
    paths = json.dumps([str(file) for file in inputs.documents().iterdir()])
    code = f"return (await Promise.all({paths}.map((path) => tools.read({{path}})))).join().length"
    return {"file": inputs.saved("count.js", [code])}


FEATURES = {
    **{
        f"digest {name.replace('_', ' ')}{asked}": _slice(getattr(Inputs, name), **options)
        for name in _FORMATS.split()
        for asked, options in (("", {}), (", asked", {"question": QUESTION}))
    },
    "range": _slice(Inputs.log, lines="20-40"),
    "pointer": _slice(Inputs.json, lines="/orders/20"),
    "selection design": _slice(Inputs.design, params={"node": "1:7"}),
    "selection code": _slice(Inputs.code, params={"node": "step_7"}),
    "selection page": _slice(Inputs.html, params={"node": "main"}),
    "workflow-step": _slice(Inputs.approval, params={"step": "s7"}),
    "file-diff patch": _slice(Inputs.patch),
    "file-diff code": _diff(Inputs.code),
    "file-diff json": _diff(Inputs.json),
    "debug-context": _slice(Inputs.stops),
    "add": _folder("add"),
    "search": _folder("search", query=QUESTION),
    "retrieve": _folder("retrieve", query="refund warehouse"),
    "run": ("run", lambda inputs: {"file": inputs.log()}),
    "script": ("script", _script),
    "conversation": ("conversation", lambda inputs: {"messages": inputs.messages()}),
    "compare": (
        "compare",
        lambda i: {"file": i.saved("chat.json", [json.dumps(i.messages()[: i.size // 20])])},
    ),
    "envelope": ("envelope", lambda i: {"data": {f"item{n}": i.said() for n in range(i.size // 20)}}),
    "export": _folder("export"),
    "import": _folder("import_"),
}
