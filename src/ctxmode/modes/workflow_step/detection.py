"""Quick tests of what a source may be. Every capture meets them, so nothing here parses."""

import re

from ctxmode.text.source import Source

MODE_NAME = "workflow-step"
HEAD_SIZE = 4000
"""How far into a source its format must show."""
TABLE_SUFFIXES = (".csv", ".tsv")
# The last alternative is an ASCII letter written as an escape, which could hide any key.
_EARLY_SIGN = re.compile(rb"""["']form["']|"attachments"|"current_step"|activityNodes|\\u00[67]""")
_LISTS = (b'"steps"', b'"attachments"', b'"current_step"')
_SIGNS_BESIDE_A_LIST = (b'"form"', b'"state"', b'"ctxmode.workflow/', b"rocessInstance", b"activityNodes")
_BPMN_ROOT = re.compile(rb"<(?:[\w.-]+:)?definitions\s")


def may_be_export(content: bytes) -> bool:
    """A quick test that every export passes."""
    head = content[:HEAD_SIZE]
    if b"{" not in head:
        return False
    if _EARLY_SIGN.search(head):
        return True
    if any(key in content for key in _LISTS):
        return any(sign in content for sign in _SIGNS_BESIDE_A_LIST)
    return b"rocessInstance" in content or b"formVariables" in head or b"processDefinition" in head


def is_bpmn(source: Source) -> bool:
    """Whether it is a BPMN definition, by its name or its root element."""
    head = source.content[:HEAD_SIZE].lstrip()
    if not head.startswith(b"<"):
        return False
    if source.name.endswith((".bpmn", ".bpmn20.xml")):
        return True
    return b"/BPMN/" in head and _BPMN_ROOT.search(head) is not None
