"""Writes the generated pages of docs/ from the code that they describe."""

import ast
import inspect
import re
import textwrap
from itertools import pairwise
from pkgutil import resolve_name

import msgspec

from ctxmode import Codemode, Workspace

PUBLIC = {
    "ctxmode": [
        "Workspace",
        "Slice",
        "Hit",
        "Source",
        "Unit",
        "ContextManager",
        "Codemode",
        "Mode",
        "Request",
        "Bm25",
    ],
    "ctxmode.chat": [
        "KnowledgeBase",
        "Window",
        "Explanation",
        "Citation",
        "SentWindow",
        "conversations",
        "delete_user",
        "replay",
    ],
    "ctxmode.codemode": ["tool", "Result"],
    "ctxmode.sources.sent": ["SentSlice"],
    "ctxmode.envelopes.types": ["Envelope", "Entity", "NewEntity"],
    "ctxmode.ranking.packing": ["header", "best_first", "pack"],
    "ctxmode.connectors.access": ["Access"],
    "ctxmode.envelopes.client": None,
    "ctxmode.envelopes.carriers.http": None,
    "ctxmode.envelopes.carriers.grpc": None,
    "ctxmode.envelopes.carriers.kafka": None,
    "ctxmode.interfaces.frameworks.langchain": None,
    "ctxmode.interfaces.frameworks.agents": None,
    "ctxmode.errors": None,
}
"""Each module, with its public names; None for every class and function that it defines."""


def api_page():
    parts = ["# Python reference\n\nIt is generated from the docstrings.\n"]
    for module_name, names in PUBLIC.items():
        module = resolve_name(module_name)
        parts.append(f"## {module_name}\n")
        for name in names or defined_in(module):
            parts += describe(definition_of(getattr(module, name)), "###")
    return "\n".join(parts)


def modes_page():
    parts = [
        "# Mode reference\n\nIt is generated from each mode's schemas, which `ctxmode modes --json` prints.\n"
        "Give a parameter as `-p NAME=VALUE`, as a keyword in Python, or in `params`.\n"
    ]
    with Workspace() as workspace:
        modes = sorted(workspace.modes, key=lambda mode: mode.name)
    for mode in modes:
        parts.append(f"## {mode.name}\n\n{mode.describe()['description']}\n")
        parts += parameter_table(mode)
        for record in records_in(msgspec.inspect.type_info(mode.data), found=[]):
            node = definition_of(record)
            parts += [f"### {node.name}\n", f"{ast.get_docstring(node)}\n", *fields(node)]
    return "\n".join(parts)


def parameter_table(mode):
    rows = []
    for field in msgspec.inspect.type_info(mode.params).fields:
        meaning = field.type.extra_json_schema["description"]
        has_default = field.default and field.default is not msgspec.NODEFAULT
        default = f" By default, `{msgspec.json.encode(field.default).decode()}`." if has_default else ""
        rows.append(f"| `{field.name}` | {meaning}{default} |\n")
    return ["| Parameter | Meaning |\n|---|---|\n" + "".join(rows)] if rows else []


def records_in(type_info, found):
    """The structs and typed dicts that a type is made of, the outermost first."""
    if hasattr(type_info, "fields"):
        if type_info.cls in found:
            return found
        found.append(type_info.cls)
    inner = [field.type for field in getattr(type_info, "fields", ())]
    inner += getattr(type_info, "types", ())
    inner += [getattr(type_info, name) for name in ("item_type", "value_type") if hasattr(type_info, name)]
    for part in inner:
        records_in(part, found)
    return found


def tools_page():
    with Codemode() as codemode:
        declarations = codemode.run("return ALL_TOOLS.map((tool) => describeTool(tool.name))").value
    head = "# Script tool reference\n\nA [script](codemode.md)'s tools, as `describeTool` gives them."
    body = "\n\n".join(declaration.strip() for declaration in declarations)
    return f"{head}\n\n```ts\n{body}\n```\n"


def operations_page():
    from ctxmode.server.operations import OPERATIONS

    rows = []
    for operation in OPERATIONS:
        query = [
            name for name in operation.arguments.__struct_fields__ if f"{{{name}}}" not in operation.path
        ]
        call = f"{operation.method} {operation.path}"
        if query:
            call += "?" + "&".join(f"{name}=" for name in query)
        body = ", ".join(f"`{name}`" for name in getattr(operation.body, "__struct_fields__", ()))
        rows.append(f"| `{call}` | {operation.scope} | {operation.description} | {body} |\n")
    head = "# REST reference\n\n[The service](service.md)'s operations. `/openapi.json` has every schema."
    return f"{head}\n\n| Call | Scope | What it does | Body |\n|---|---|---|---|\n" + "".join(rows)


def definition_of(member):
    """Its syntax tree. A class gains the methods of the bases that are ours."""
    node = ast.parse(textwrap.dedent(inspect.getsource(member))).body[0]
    for base in getattr(member, "__bases__", ()):
        if base.__module__.startswith("ctxmode."):
            node.body += filter(is_public_definition, definition_of(base).body)
    return node


def defined_in(module):
    nodes = ast.parse(inspect.getsource(module)).body
    return [node.name for node in nodes if is_public_definition(node)]


def is_public_definition(node):
    return isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) and node.name[0] != "_"


def describe(node, heading, owner=""):
    """The parts of the page for a class or function. A method with no docstring overrides another's."""
    docstring = ast.get_docstring(node)
    assert docstring or owner, f"{node.name} has no docstring"
    if not docstring:
        return []
    parts = [f"{heading} {owner}{node.name}\n", *signature(node), as_markdown(docstring)]
    if isinstance(node, ast.ClassDef):
        parts += fields(node)
        for method in filter(is_public_definition, node.body):
            parts += describe(method, "####", f"{node.name}.")
    return parts


def signature(node):
    function = node
    if isinstance(node, ast.ClassDef):
        function = next((child for child in node.body if getattr(child, "name", "") == "__init__"), None)
        if function is None:
            return []
    arguments = re.sub(r"^(self|cls)(, )?", "", ast.unparse(function.args))
    is_property = any(ast.unparse(decorator).endswith("property") for decorator in function.decorator_list)
    text = node.name if is_property else f"{node.name}({arguments})"
    if function is node and node.returns:
        text += f" -> {ast.unparse(node.returns)}"
    return [f"```py\n{textwrap.fill(text, 100, subsequent_indent='    ', break_long_words=False)}\n```\n"]


def fields(node):
    lines = []
    for statement, following in pairwise([*node.body, None]):
        if isinstance(statement, ast.AnnAssign) and statement.target.id[0] != "_":
            meaning = following.value.value if isinstance(following, ast.Expr) else ""
            declaration = f"{statement.target.id}: {ast.unparse(statement.annotation)}"
            lines.append(" ".join(["-", f"`{declaration}`", *meaning.split()]))
    return ["\n".join(lines) + "\n"] if lines else []


def as_markdown(docstring):
    text = re.sub(r"(?m)^(Args|Raises|Returns|Yields|Attributes):$", r"**\1**\n", docstring)
    text = re.sub(r"(?m)^    (\*{0,2}\w+): ", r"- `\1`: ", text)
    return re.sub(r"(?m)^ +", "  ", text) + "\n"
