"""Writes docs/api.md from the docstrings of all that users call."""

import ast
import inspect
import re
import textwrap
from itertools import pairwise
from pkgutil import resolve_name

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
    "ctxmode.chat": ["KnowledgeBase", "Window", "Explanation", "Citation"],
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
            source = textwrap.dedent(inspect.getsource(getattr(module, name)))
            parts += describe(ast.parse(source).body[0], "###")
    return "\n".join(parts)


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
