"""The functions, types and other definitions in source code."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from ctxmode.text.decoding import valid
from ctxmode.text.regexes import lazy_regex

if TYPE_CHECKING:
    from ast_grep_py import Range, SgNode

MAX_CHARACTERS = 4 << 20
"""Longer code has no symbols: its syntax tree would take seconds and gigabytes."""
_LONGEST_SIGNATURE = 240
_LONGEST_HEAD = 2000
_LONGEST_NAME = 100
_LONGEST_OWNER = 200
# Past either of these, code is minified.
_LAST_COLUMN = 5000
_LONGEST_MEAN_LINE = 300

_EXTENSIONS = {
    "python": "py pyi pyw", "javascript": "js jsx mjs cjs", "typescript": "ts mts cts", "tsx": "tsx",
    "java": "java", "c": "c", "cpp": "h cc cpp cxx hh hpp hxx cu", "csharp": "cs", "go": "go", "rust": "rs",
    "ruby": "rb", "php": "php", "kotlin": "kt kts", "swift": "swift", "scala": "scala", "lua": "lua",
    "bash": "sh bash",
}  # fmt: skip
_LANGUAGES = {extension: language for language, names in _EXTENSIONS.items() for extension in names.split()}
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
_WRAPPERS = lazy_regex(
    "decorated_definition|export_statement|(template|lexical|variable|field|type|const|var)_declaration"
    "|declaration|expression_statement|(pointer|reference)_declarator"
)
_HOLDERS = ("class", "struct", "interface", "type", "module")
_FUNCTION_VALUES = ("arrow_function", "function_expression", "generator_function")
_NAME_FIELDS = ("name", "declarator", "left", "key", "property", "type")
_GO_RECEIVER_TYPE = lazy_regex(r"(\w+)(?:\[.*\])?\s*\)$")
_TRAILING_COMMENTS = lazy_regex(r"\n\s*(?:#|--).*(?:\n\s*(?:#|--).*)*$")
_TEST_FUNCTION = r"(?:describe|it|test|suite)(?:\.\w+)?"
_TEST_CALL = lazy_regex(rf"{_TEST_FUNCTION}$")
_TITLED_TEST = lazy_regex(rf"{_TEST_FUNCTION}\( ?[\"'`]")


class Symbol(Struct, gc=False):
    """A definition."""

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


class _Named(NamedTuple):
    """What a node defines."""

    name: str
    kind: str
    body: "SgNode | None"


def language_of(name: str) -> str:
    """The language of a file's name or URL, or "" when there is no grammar for it."""
    _, dot, extension = re.split("[?#]", name)[0].rpartition(".")
    return _LANGUAGES.get(extension.lower(), "") if dot else ""


def symbols(text: str, language: str, with_declared: bool = False) -> list[Symbol]:
    """Definitions in source order, each after its parent. Local variables and minified code have none.

    `with_declared` adds functions that have no body.
    """
    is_minified = len(text) > _LAST_COLUMN + _LONGEST_MEAN_LINE * text.count("\n")
    if language not in _NODES or len(text) > MAX_CHARACTERS or is_minified:
        return []
    from ast_grep_py import SgRoot

    root = SgRoot(valid(text), language).root()
    declared = _DECLARED.get(language, "").split() if with_declared else []
    found: list[Symbol] = []
    open_symbols: list[tuple[int, int]] = []  # where each ends, and its index
    for node in root.find_all(any=[{"kind": kind} for kind in _NODES[language].split() + declared]):
        named = _identify(node)
        if not named:
            continue
        span = node.range()
        start = span.start
        if start.column > _LAST_COLUMN:  # minified, and every range would count the line's characters
            return []
        while open_symbols and open_symbols[-1][0] <= start.index:
            open_symbols.pop()
        parent_index = open_symbols[-1][1] if open_symbols else -1
        parent = found[parent_index] if open_symbols else None
        if declared and node.kind() in declared:
            if not _declares_function(node, named.name) or (parent and parent.kind not in _HOLDERS):
                continue
            named = named._replace(kind="function")
        is_local = parent is not None and parent.kind in ("function", "method", "variable")
        if named.kind == "variable" and is_local:
            continue
        owner = _owner(node, parent, language)
        is_member = bool(owner) and not is_local and not (parent and parent.kind == "module")
        kind = "method" if named.kind == "function" and is_member else named.kind
        path = f"{owner[-_LONGEST_OWNER:]}.{named.name}" if owner else named.name
        found.append(Symbol(named.name, kind, *_extent(node, span, named.body, text), parent_index, path))
        open_symbols.append((span.end.index, len(found) - 1))
    return found


def enclosing(found: Sequence[Symbol]) -> dict[int, Symbol]:
    """For each line, the innermost symbol that holds it."""
    return {line: symbol for symbol in found for line in range(symbol.first, symbol.last + 1)}


def is_titled_test(symbol: Symbol) -> bool:
    """Whether its name is only a title, which no code can refer to: `describe("Cart", …)`."""
    return bool(_TITLED_TEST.match(symbol.signature))


def _owner(node: "SgNode", parent: Symbol | None, language: str) -> str:
    receiver = node.field("receiver") if language == "go" else None
    if receiver:
        return "".join(_GO_RECEIVER_TYPE.findall(receiver.text()))
    return parent.path if parent else ""


def _identify(node: "SgNode") -> _Named | None:
    syntax = node.kind()
    if syntax == "call_expression":
        return _identify_test(node)
    body = node.field("body")
    if syntax.endswith("_specifier") and not (body and node.field("name")):
        return None
    kind = "function" if syntax == "init_declaration" else _KINDS.get(syntax.partition("_")[0], "variable")
    if kind == "variable":
        value = node.field("value") or node.field("right")
        if value and value.kind() in _FUNCTION_VALUES:
            kind = "function"
            body = value.field("body")
        elif syntax in ("pair", "assignment_expression"):
            return None
    name = next(filter(None, map(node.field, _NAME_FIELDS)), None)
    while name and name.kind().endswith("_declarator"):
        name = name.field("declarator") or next(iter(name.named_children()), None)
    if name is None:  # Kotlin's grammar has no fields
        children = node.named_children()
        name = next((child for child in children if child.kind().endswith("_identifier")), None)
        body = next((child for child in children if child.kind().endswith("_body")), None)
    words = name.text()[:_LONGEST_NAME].split() if name else []
    return _Named(" ".join(words), kind, body) if words else None


def _identify_test(call: "SgNode") -> _Named | None:
    """A JavaScript test or suite, such as `it("adds", () => …)`."""
    callee = call.field("function")
    if not callee or (callee.field("object") or callee).kind() != "identifier":
        return None
    if not _TEST_CALL.match(callee.text()):
        return None
    arguments = call.field("arguments")
    given = arguments.named_children() if arguments else []
    if len(given) < 2 or given[1].kind() not in _FUNCTION_VALUES:
        return None
    title = given[0].text().strip("\"'`")[:_LONGEST_NAME]
    kind = "module" if callee.text().startswith(("describe", "suite")) else "function"
    return _Named(title, kind, given[1].field("body")) if title else None


def _declares_function(node: "SgNode", name: str) -> bool:
    """Not a pointer to one, nor a macro: `API(int) f(x) __nonnull((1))`."""
    text = node.text()
    return not (name.isupper() or text.startswith("(") or "((" in text[: len(f"{name} ((")])


def _extent(
    node: "SgNode", span: "Range", body: "SgNode | None", text: str
) -> tuple[int, int, int, int, str]:
    """Its first and last lines, those of its signature, and the signature. `span` is the node's range."""
    outermost = _outermost(node)
    outer = span if outermost is node else outermost.range()
    outer_start = outer.start
    outer_end = outer.end
    name = node.field("name")
    name_start = (name.range() if name else span).start.index
    start = max(text.rfind("\n", outer_start.index, name_start) + 1, outer_start.index)
    stop = body.range().start.index if body else span.end.index
    head = text[start : min(stop, start + _LONGEST_HEAD)]
    head = _TRAILING_COMMENTS.sub("", head.rstrip()) if body else head.partition("\n")[0]
    first = outer_start.line + 1
    line = first + text.count("\n", outer_start.index, start)
    last = outer_end.line + 1 if outer_end.column else outer_end.line
    signature = " ".join(head.split())[:_LONGEST_SIGNATURE].rstrip(" {:")
    return first, max(last, line), line, line + head.count("\n"), signature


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
