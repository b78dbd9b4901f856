import pytest
from mcp.types import CallToolResult

from ctxmode.codemode.gateway.results import plain_value
from ctxmode.codemode.tools.tool import ToolError


def text(words):
    return {"type": "text", "text": words}


def plain(blocks, structured, **more):
    return plain_value(
        CallToolResult.model_validate({"content": blocks, "structuredContent": structured, **more})
    )


@pytest.mark.parametrize(
    ("blocks", "structured", "expected"),
    [
        ([text('{"n": 1}')], {"n": 1}, {"n": 1}),
        ([text("a"), text("2")], {"result": ["a", 2]}, {"result": ["a", 2]}),
        ([text("body")], {"text": "title"}, {"text": "title", "_text": "body"}),
        ([{"type": "resource", "resource": {"uri": "a:b", "text": "body"}}], {}, {"text": "body"}),
        ([{"type": "resource_link", "uri": "a:b", "name": "c"}], {}, {"text": "[c](a:b)"}),
    ],
)
def test_nothing_beside_structured_content_is_lost_or_repeated(blocks, structured, expected):
    assert plain(blocks, structured) == expected


def test_an_error_keeps_its_details():
    with pytest.raises(ToolError, match=r"Refused\n.*QUOTA"):
        plain([text("Refused")], {"code": "QUOTA"}, isError=True)
