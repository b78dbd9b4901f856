"""The functions, types and other definitions in source code."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from ctxmode.text.decoding import valid

if TYPE_CHECKING:
    from ast_grep_py import SgNode

MAX_CHARACTERS = 4 << 20
"""Longer code has no symbols: its syntax tree would take seconds and gigabytes."""
_LONGEST_SIGNATURE = 240
_LAST_COLUMN = 5000

_EXTENSIONS = {
    "python": "py pyi pyw", "javascript": "js jsx mjs cjs", "typescript": "ts mts cts", "tsx": "tsx",
    "java": "java", "c": "c", "cpp": "h cc cpp cxx hh hpp hxx cu", "csharp": "cs", "go": "go", "rust": "rs",
    "ruby": "rb", "php": "php", "kotlin": "kt kts", "swift": "swift", "scala": "scala", "lua": "lua",
    "bash": "sh bash",
}  # fmt: skip
_LANGUAGES = {extension: language for language, own in _EXTENSIONS.items() for extension in own.split()}
_JS = (
    "function_declaration generator_function_declaration class_declaration method_definition "
    "variable_declarator assignment_expression pair call_expression"
)
_TS = (
    f"{_JS} abstract_class_declaration interface_declaration type_alias_declaration enum_declaration "
    "internal_module public_field_definition function_signature"
)
_C = "function_definition struct_specifier union_specifier enum_specifier type_definition preproc_def "
_C += "preproc_function_def init_declarator"
_JVM = "class_declaration interface_declaration enum_declaration record_declaration method_declaration "
_JVM += "constructor_declaration"
_NODES = {
    "python": "function_definition class_definition assignment type_alias_statement",
    "javascript": f"{_JS} field_definition",
    "typescript": _TS,
    "tsx": _TS,
    "java": f"{_JVM} annotation_type_declaration variable_declarator",
    "c": _C,
    "cpp": f"{_C} class_specifier alias_declaration",
    "csharp": f"{_JVM} struct_declaration property_declaration delegate_declaration variable_declarator",
    "go": "function_declaration method_declaration type_spec type_alias const_spec var_spec",
    "rust": "function_item function_signature_item struct_item enum_item union_item trait_item impl_item "
    "mod_item type_item const_item static_item macro_definition",
    "ruby": "method singleton_method class module",
    "php": "function_definition method_declaration class_declaration interface_declaration trait_declaration "
    "enum_declaration",
    "kotlin": "function_declaration class_declaration object_declaration",
    "swift": "function_declaration init_declaration class_declaration protocol_declaration",
    "scala": "function_definition class_definition object_definition trait_definition enum_definition",
    "lua": "function_declaration",
    "bash": "function_definition",
}
_DECLARED = {
    **dict.fromkeys(("c", "cpp"), "function_declarator"),
    **dict.fromkeys(("typescript", "tsx"), "method_signature abstract_method_signature"),
    "go": "method_elem",
    "swift": "protocol_function_declaration",
    "scala": "function_declaration",
}
"""Functions without a body: what a header or an interface is made of."""
_KINDS = {
    **dict.fromkeys(("function", "generator", "method", "singleton", "constructor"), "function"),
    **dict.fromkeys(("class", "abstract", "record", "object"), "class"),
    **dict.fromkeys(("interface", "trait", "protocol", "annotation"), "interface"),
    **dict.fromkeys(("type", "alias", "delegate", "union"), "type"),
    **dict.fromkeys(("module", "mod", "internal"), "module"),
    **dict.fromkeys(("preproc", "macro"), "macro"),
    **{word: word for word in ("struct", "enum", "impl", "property")},
}
_WRAPPERS = re.compile(
    "decorated_definition|export_statement|(template|lexical|variable|field|type|const|var)_declaration"
    "|declaration|expression_statement|(pointer|reference)_declarator"
)
_HOLDERS = ("class", "struct", "interface", "type", "module")
_FUNCTION_VALUES = ("arrow_function", "function_expression", "generator_function")
_TEST_CALL = re.compile(r"(?:describe|it|test|suite)(?:\.\w+)?$")


class Symbol(Struct, gc=False):
    name: str
    kind: str
    """function, method, class, interface, struct, enum, impl, module, type, macro, property or variable."""
    first: int
    """Its first line, counted from 1, decorators included."""
    last: int
    line: int
    """Where its signature starts."""
    head_last: int
    """Where its signature ends."""
    signature: str
    parent: int
    """The index of the symbol that it is inside, or -1."""
    path: str
    """Its name after those of its parents: `Cart.total`."""


def language_of(name: str) -> str:
    """The language of a file's name or URL, or "" when there is no grammar for it."""
    _, dot, extension = re.split("[?#]", name)[0].rpartition(".")
    return _LANGUAGES.get(extension.lower(), "") if dot else ""


def symbols(text: str, language: str, with_declared: bool = False) -> list[Symbol]:
    """Definitions in source order, each after its parent. Local variables and minified code have none."""
    is_minified = len(text) > 5000 + 300 * text.count("\n")
    if language not in _NODES or len(text) > MAX_CHARACTERS or is_minified:
        return []
    from ast_grep_py import SgRoot

    found: list[Symbol] = []
    around: list[tuple[int, int]] = []  # the open symbols: where each ends, and its index
    root = SgRoot(valid(text), language).root()
    declared = _DECLARED.get(language, "").split() if with_declared else []
    for node in root.find_all(any=[{"kind": kind} for kind in _NODES[language].split() + declared]):
        name, kind, body = _identify(node)
        if not name:
            continue
        span = node.range()
        if span.start.column > _LAST_COLUMN:  # minified, and every range would count the line's characters
            return []
        while around and around[-1][0] <= span.start.index:
            around.pop()
        index, parent = (around[-1][1], found[around[-1][1]]) if around else (-1, None)
        if declared and node.kind() in declared:
            if not _declares_function(node, name) or (parent and parent.kind not in _HOLDERS):
                continue
            kind = "function"
        is_local = parent is not None and parent.kind in ("function", "method", "variable")
        if kind == "variable" and is_local:
            continue
        owner = parent.path if parent else ""
        if receiver := language == "go" and node.field("receiver"):
            owner = "".join(re.findall(r"(\w+)(?:\[.*\])?\s*\)$", receiver.text()))
        if kind == "function" and owner and not is_local and not (parent and parent.kind == "module"):
            kind = "method"
        path = f"{owner[-200:]}.{name}" if owner else name
        found.append(Symbol(name, kind, *_extent(node, body, text), index, path))
        around.append((span.end.index, len(found) - 1))
    return found


def enclosing(found: Sequence[Symbol]) -> dict[int, Symbol]:
    """For each line, the innermost symbol that holds it."""
    return {line: symbol for symbol in found for line in range(symbol.first, symbol.last + 1)}


def _identify(node: "SgNode") -> "tuple[str, str, SgNode | None]":
    """A node's name, kind and body. The name is empty when it defines nothing."""
    syntax, body = node.kind(), node.field("body")
    kind = "function" if syntax == "init_declaration" else _KINDS.get(syntax.partition("_")[0], "variable")
    if syntax == "call_expression":
        callee, arguments = node.field("function"), node.field("arguments")
        is_plain = callee and (callee.field("object") or callee).kind() == "identifier"
        is_test = _TEST_CALL.match(callee.text()) if callee and is_plain else None
        given = arguments.named_children() if is_test and arguments else []
        if len(given) < 2 or given[1].kind() not in _FUNCTION_VALUES:
            return "", "", None
        kind = "module" if is_test and is_test[0].startswith(("describe", "suite")) else "function"
        return given[0].text().strip("\"'`")[:100], kind, given[1].field("body")
    if syntax.endswith("_specifier") and body is None:
        return "", "", None
    if kind == "variable":
        value = node.field("value") or node.field("right")
        if value and value.kind() in _FUNCTION_VALUES:
            kind, body = "function", value.field("body")
        elif syntax in ("pair", "assignment_expression"):
            return "", "", None
    places = ("name", "declarator", "left", "key", "property", "type")
    named = next(filter(None, map(node.field, places)), None)
    while named and named.kind().endswith("_declarator"):
        named = named.field("declarator") or next(iter(named.named_children()), None)
    if named is None:  # Kotlin's grammar has no fields
        children = node.named_children()
        named = next((child for child in children if child.kind().endswith("_identifier")), None)
        body = next((child for child in children if child.kind().endswith("_body")), None)
    if named is None or (syntax.endswith("_specifier") and not node.field("name")):
        return "", "", None
    return " ".join(named.text()[:100].split()), kind, body


def _declares_function(node: "SgNode", name: str) -> bool:
    """Not a pointer to one, nor a macro: `API(int) f(x) __nonnull((1))`."""
    return not (name.isupper() or node.text()[0] == "(" or "((" in node.text()[: len(name) + 3])


def _extent(node: "SgNode", body: "SgNode | None", text: str) -> tuple[int, int, int, int, str]:
    """Its first and last lines, those of its signature, and the signature."""
    outer, named = _outermost(node).range(), (node.field("name") or node).range()
    start = max(text.rfind("\n", outer.start.index, named.start.index) + 1, outer.start.index)
    stop = body.range().start.index if body else node.range().end.index
    head = text[start : min(stop, start + 2000)]
    head = re.sub(r"(\n\s*#.*)+$", "", head.rstrip()) if body else head.partition("\n")[0]
    line = outer.start.line + 1 + text.count("\n", outer.start.index, start)
    last = max(outer.end.line + (outer.end.column > 0), line)
    signature = " ".join(head.split())[:_LONGEST_SIGNATURE].rstrip(" {:")
    return outer.start.line + 1, last, line, line + head.count("\n"), signature


def _outermost(node: "SgNode") -> "SgNode":
    """The node with its decorators, `export` or `const`, unless they also stand for its siblings."""
    while (parent := node.parent()) and _WRAPPERS.fullmatch(parent.kind()):
        if _is_beside_its_kind(node, "prev") or _is_beside_its_kind(node, "next"):
            break
        node = parent
    return node


def _is_beside_its_kind(node: "SgNode", side: str) -> bool:
    other = getattr(node, side)()
    while other and (not other.is_named() or other.kind() == "comment"):
        other = getattr(other, side)()
    return bool(other) and other.kind() == node.kind()
