"""The parameters that the selection mode takes, and the data that it gives."""

from typing import Annotated

from msgspec import Meta, Struct

from ctxmode.modes.selection.elements.element import Binding, Difference, Element
from ctxmode.settings.files import Section

_SIZE = r"^[1-9]\d{1,3}x[1-9]\d{1,3}$"


class SelectionParams(Section, frozen=True):
    """What to select, and how to read it."""

    node: Annotated[
        str | int,
        Meta(description="An id, a name path, a Figma URL, a CSS selector, a token, a line or a symbol."),
    ] = ""
    properties: Annotated[
        str | list[str],
        Meta(
            description="Only these, with commas: `text`, `box`, `layout`, `style`, `attributes`, `states`, "
            "`tokens`, `history`, `color`, `typography`, `spacing`, or a property's word such as `font`."
        ),
    ] = ""
    tokens: Annotated[str, Meta(description="A DTCG, Tokens Studio or Figma variables file.")] = ""
    design_system_version: Annotated[
        str | int | float,
        Meta(
            description="Which stored version of the tokens, by its `$version`, `version`, "
            "`$metadata.version` or handle. It also replaces `{version}` in their path."
        ),
    ] = ""
    theme: Annotated[
        str,
        Meta(
            description="The tokens' modes, such as `dark,compact` or `COLLECTION/MODE`. `dark` also sets "
            "`prefers-color-scheme`."
        ),
    ] = ""
    edits: Annotated[str, Meta(description="A file of recorded edits, for the history.")] = ""
    viewport: Annotated[str, Meta(pattern=_SIZE, description="For HTML.")] = "1280x800"
    browser: Annotated[bool, Meta(description="For HTML: whether to measure in Chromium.")] = True


class Change(Struct):
    """One edit of an element."""

    at: str = ""
    """When it was made, in UTC. Empty if that is not known."""
    after: str = ""
    """When the version before it was last seen."""
    by: str = ""
    description: str = ""
    before: str = ""
    """The handle of the version before it."""
    differences: list[Difference] = []


class Definition(Struct):
    """A function, class or import in source code."""

    name: str
    kind: str
    lines: str
    text: str
    source: str = ""
    """The file that it is in, when that is another."""


class Selected(Struct):
    """A selection's `data`."""

    format: str
    """`figma`, `sketch`, `html`, `tokens` or `code`."""
    path: list[str] = []
    element: Element | None = None
    history: list[Change] = []
    """The last three changes, newest first."""
    design_system_version: str = ""
    tokens: list[Binding] = []
    """What was chosen in a file of tokens."""
    enclosing: Definition | None = None
    """The code that holds the cursor."""
    uses: list[Definition] = []
    notes: list[str] = []
