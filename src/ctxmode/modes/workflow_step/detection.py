"""Quick tests of what a source may be. Every capture meets them, so nothing here parses."""

from ctxmode.masking.signs import may_hold_number
from ctxmode.text.literals import holds, lines_holding
from ctxmode.text.regexes import lazy_regex
from ctxmode.text.source import Source

MODE_NAME = "workflow-step"
HEAD_SIZE = 4000
"""How far into a source its format must show."""
TABLE_SUFFIXES = (".csv", ".tsv")
APPROVAL_WORDS = (
    *("审批", "審批", "审核", "審核", "申请人", "申請人", "报销", "请假"),
    *("approver", "approval", "approved", "applicant"),
)
# The last alternative is an ASCII letter written as an escape, which could hide any key.
_EARLY_SIGN = lazy_regex(rb"""["']form["']|"attachments"|"current_step"|activityNodes|\\u00[67]""")
_LISTS = ('"steps"', '"attachments"', '"current_step"')
_SIGNS_BESIDE_A_LIST = ('"form"', '"state"', '"ctxmode.workflow/', "rocessInstance", "activityNodes")
_DATA_SUFFIX = lazy_regex(rb"(?i)\.(?:json|[ct]sv)")
_BPMN_ROOT = lazy_regex(rb"<(?:[\w.-]+:)?definitions\s")


def may_be_export(content: bytes) -> bool:
    """A quick test that every export passes."""
    head = content[:HEAD_SIZE]
    if b"{" not in head:
        return False
    if _EARLY_SIGN.search(head):
        return True
    if holds(content, *_LISTS):
        return holds(content, *_SIGNS_BESIDE_A_LIST)
    return holds(content, "rocessInstance") or b"formVariables" in head or b"processDefinition" in head


def may_quote_export(source: Source, fields: tuple[str, ...]) -> bool:
    """A quick test that every diff, excerpt and copy of an export passes. `fields` are the user's."""
    if may_be_diff(source) or may_be_json(source) or may_start_table(source, fields):
        return True
    return may_name_table(source) or may_hold_number(searched_content(source))


def may_be_diff(source: Source) -> bool:
    """Whether it may have the header of a data file's diff."""
    content = source.content
    if not holds(content, "+++ "):
        return False
    return any(_DATA_SUFFIX.search(content, *line) for line in lines_holding(content, "--- ", "+++ "))


def may_be_json(source: Source) -> bool:
    """Whether it may hold a part of a JSON file that no mode recognised."""
    if source.metadata.mode:
        return False
    return ".json" in source.name or holds(source.content, '":')


def may_start_table(source: Source, fields: tuple[str, ...]) -> bool:
    """Whether its head has a word that an approval's table or log would, or one of the user's fields."""
    head = source.head(HEAD_SIZE)
    lowered = head.encode().lower()
    has_step_keys = b"operator" in lowered and holds(lowered, "state", "comment")
    if has_step_keys or holds(lowered, *APPROVAL_WORDS):
        return True
    return any(field.lower() in head.lower() for field in fields)


def may_name_table(source: Source) -> bool:
    """Whether it is the output of a command that may have read a table's file."""
    if not source.metadata.origin.startswith("run:"):
        return False
    return any(suffix in source.name for suffix in TABLE_SUFFIXES) or holds(source.buffer, *TABLE_SUFFIXES)


def searched_content(source: Source) -> bytes:
    """Its content without colours, as grep's can stand inside a number."""
    return source.buffer if b"\x1b" in source.content else source.content


def is_bpmn(source: Source) -> bool:
    """Whether it is a BPMN definition, by its name or its root element."""
    head = source.content[:HEAD_SIZE].lstrip()
    if not head.startswith(b"<"):
        return False
    if source.name.endswith((".bpmn", ".bpmn20.xml")):
        return True
    return b"/BPMN/" in head and _BPMN_ROOT.search(head) is not None
