import json

from tests.agents.samples import CAUSE, failing_run
from tests.agents.shop_server import orders

RUN = failing_run(400, 200)


def test_cursor(hook):
    hook("cursor", "beforeSubmitPrompt", prompt="Which order was refunded?")
    hook("cursor", "afterFileEdit", file_path="cart.py", edits=[{"old_string": "a", "new_string": "b"}])
    listed = json.dumps({"content": [{"type": "text", "text": orders(500)}]})
    answer = hook("cursor", "postToolUse", tool_name="MCP:orders", tool_input={}, tool_output=listed)
    assert "refunded" in answer["updated_mcp_tool_output"]["content"][0]["text"] and len(answer) == 1
    hook("cursor", "preCompact")
    ran = {"tool_name": "Shell", "tool_input": {"command": "pytest"}}
    ran["tool_output"] = json.dumps({"output": RUN, "exitCode": 1})
    (brief,) = hook("cursor", "postToolUse", **ran).values()
    assert all(needed in brief for needed in ("Which order", "cart.py", CAUSE, "ctx:"))
    assert not hook("cursor", "postToolUse", **ran)


def test_cursor_tells_our_search_from_anothers_and_a_refusal_from_a_failure(hook):
    assert hook("cursor", "postToolUse", tool_name="MCP:search", tool_output=json.dumps({"content": RUN}))
    assert not hook("cursor", "postToolUse", tool_name="MCP:search", tool_output="ctx:aaaaaaaaaaa " + RUN)
    refused = {"tool_name": "Shell", "tool_input": {"command": "rm -r a"}, "error_message": "Denied"}
    hook("cursor", "postToolUseFailure", failure_type="permission_denied", **refused)
    assert "rm -r a" not in str(hook("cursor", "sessionStart"))
