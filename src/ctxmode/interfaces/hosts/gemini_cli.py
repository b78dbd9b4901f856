"""Gemini CLI. A hook replaces a result by denying it, once the tool has run, with the slice as reason."""

import json
import os

from ctxmode.interfaces.hosts.host import Host, ends_of, text_of
from ctxmode.interfaces.hosts.session import Result, Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.interfaces.hosts.host import Json
    from ctxmode.interfaces.hosts.plan import Plan

_OPEN, _CLOSE = "<untrusted_context>\n", "\n</untrusted_context>"
_AFTER_SUMMARY = b'"Got it. Thanks for the additional context!"'


class GeminiCli(Host):
    name, program, slice_tool = "gemini-cli", "gemini", "mcp_ctxmode_slice"
    request_event = "BeforeAgent"

    def handle(self, event: "Json", session: Session) -> "Json | None":
        name, text = event["hook_event_name"], ""
        answer: Json = {}
        if name == "SessionStart":
            text = session.start(event.get("source") == "resume")
        elif name == self.request_event:
            text = _brief_if_compressed(event, session)
            session.request(event["prompt"].rpartition("</hook_context>")[2].strip())
        elif name == "AfterAgent":
            session.finish(event.get("prompt_response") or "")
        elif name == "AfterTool":
            if cut := _tool(event, session):
                # Quoted output must stay inside the marks that tell the model not to obey it.
                inside = cut.replace("</untrusted_context>", "&lt;/untrusted_context&gt;")
                answer = {
                    "decision": "deny",
                    "reason": f"It ran; its result is shortened.\n{_OPEN}{inside}{_CLOSE}",
                }
            else:
                text = _brief_if_compressed(event, session)
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}} if text else answer

    def plan(self, project: "Path | None") -> "Plan":
        from ctxmode.interfaces.hosts.plan import Plan

        plan = Plan(self.name, _folder() / "ctxmode.sh")
        settings = (project / ".gemini" if project else _folder()) / "settings.json"
        for event in ("SessionStart", "BeforeAgent", "AfterAgent"):
            plan.hook(settings, event, 10_000)
        plan.hook(
            settings, "AfterTool", 10_000, "^(run_shell_command|replace|write_file|mcp_(?!ctxmode_).*)$"
        )
        plan.set(settings, ("mcpServers", "ctxmode"), plan.server)
        return plan

    def problems(self, project: "Path") -> list[str]:
        from ctxmode.interfaces.hosts.rules import nested, read_settings

        files = (folder / "settings.json" for folder in (_folder(), project / ".gemini"))
        off = [
            file for file in files if nested(read_settings(file), "hooksConfig", {}).get("enabled") is False
        ]
        return [f"hooks are turned off. Remove hooksConfig.enabled from {file}." for file in off]

    def denied(self, project: "Path") -> list[str]:
        from ctxmode.interfaces.hosts.rules import ignored

        return ignored(project / ".geminiignore")


def _folder() -> "Path":
    from pathlib import Path

    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")


def _tool(event: "Json", session: Session) -> str | None:
    tool, given, response = event["tool_name"], event["tool_input"], event["tool_response"]
    if tool in ("replace", "write_file"):
        if not response.get("error"):
            session.edited(given["file_path"], given.get("old_string", ""), given.get("new_string", ""))
        return None
    sent = text_of(response.get("llmContent"))
    text = sent.removeprefix(_OPEN).removesuffix(_CLOSE)
    if tool == "run_shell_command":
        body, ended, _ = text.removeprefix("Output: ").rpartition("\nProcess Group PGID: ")
        output, mark, code = body.rpartition("\nExit Code: ")
        if not (mark and code.isdigit()):
            output, code = body, "0"
        # A timeout, a signal or a process left running is reported in words that must reach the model.
        is_plain = ended and text.startswith("Output: ") and not given.get("is_background")
        is_plain = is_plain and not any(s in body[-300:] for s in ("\nSignal: ", "\nBackground PIDs: "))
        result = Result(
            given["command"],
            output if is_plain else text,
            is_shell=True,
            code=int(code) if is_plain else None,
        )
        result.as_sent = ends_of(sent, 8000, 32_000) if is_plain else None
        result.description = given.get("description", "")
    elif "mcp_context" in event:
        result = Result(tool, text, is_shell=False)
        result.failed, result.as_sent = bool(response.get("error")), ends_of(sent, 8000, 32_000)
        result.description = json.dumps(given, ensure_ascii=False)[:500]
    else:
        return None
    return session.took(result)


def _brief_if_compressed(event: "Json", session: Session) -> str:
    """No hook follows a compression, but the transcript gains the model's set reply to the summary."""
    transcript, seen = event.get("transcript_path") or "", session.journal.file + ".seen"
    if not (os.path.isfile(transcript) and os.path.exists(session.journal.file)):
        return ""
    with open(seen, "a+", encoding="ascii") as note, open(transcript, "rb") as lines:
        note.seek(0)
        offset, _, known = note.read().partition(" ")
        lines.seek(int(offset or 0))
        new = lines.read()
        # The reply's own id tells a new compression from the same history written out again.
        before, found, _ = new.rpartition(_AFTER_SUMMARY)
        latest = before.rpartition(b'"id":"')[2][:36].hex() if found else known
        note.truncate(0)
        note.write(f"{lines.tell()} {latest}")
    return session.start(True) if latest != known else ""


HOST = GeminiCli()
