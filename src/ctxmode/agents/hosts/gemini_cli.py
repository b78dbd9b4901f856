"""Gemini CLI. A hook replaces a result by denying it, once the tool has run, with the slice as reason."""

import os

from ctxmode.agents.hooks.session import Result, Session, tool_result
from ctxmode.agents.hosts.host import Host, Json, ends_of, folder_at, text_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.agents.install.plan import Plan

_OPEN, _CLOSE = "<untrusted_context>\n", "\n</untrusted_context>"
_AFTER_SUMMARY = b'"Got it. Thanks for the additional context!"'


class GeminiCli(Host):
    name, program, slice_tool = "gemini-cli", "gemini", "mcp_ctxmode_slice"
    project_folder, settings_names, request_event = ".gemini", ("settings.json",), "BeforeAgent"

    def folder(self) -> "Path":
        return folder_at("~", "GEMINI_CLI_HOME") / ".gemini"

    def handle(self, event: Json, session: Session) -> Json | None:
        name, text = event["hook_event_name"], ""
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
                reason = f"It ran; its result is shortened.\n{_OPEN}{inside}{_CLOSE}"
                return {"decision": "deny", "reason": reason}
            text = _brief_if_compressed(event, session)
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}} if text else None

    def plan(self, plan: "Plan") -> None:
        settings = plan.folder / "settings.json"
        for event in ("SessionStart", "BeforeAgent", "AfterAgent"):
            plan.hook(settings, event, timeout=10_000)
        plan.hook(
            settings, "AfterTool", "^(run_shell_command|replace|write_file|mcp_(?!ctxmode_).*)$", 10_000
        )
        plan.set(settings, ("mcpServers", "ctxmode"), plan.server)

    def problems(self, project: "Path") -> list[str]:
        from ctxmode.agents.hosts.rules import nested

        tables = {file: nested(values, "hooksConfig", {}) for file, values in self.settings(project).items()}
        return [
            f"hooks are turned off. Mend hooksConfig in {file}."
            for file, table in tables.items()
            if table.get("enabled") is False or "ctxmode" in str(table.get("disabled"))
        ]

    def denied(self, project: "Path") -> list[str]:
        from ctxmode.agents.hosts.rules import ignored, nested

        names = [".geminiignore"]
        for values in self.settings(project).values():
            names += map(str, nested(values, "context.fileFiltering.customIgnoreFilePaths", []))
        return [glob for name in names for glob in ignored(project, name)]


def _tool(event: Json, session: Session) -> str | None:
    tool, given, response = event["tool_name"], event["tool_input"], event["tool_response"]
    if tool in ("replace", "write_file"):
        if not response.get("error"):
            session.edited(given["file_path"], given.get("old_string", ""), given.get("new_string", ""))
        return None
    sent = text_of(response.get("llmContent"))
    text = sent.removeprefix(_OPEN).removesuffix(_CLOSE)
    as_sent = ends_of(sent, 8000, 32_000)
    if "mcp_context" in event:
        return session.took(tool_result(tool, given, text, response.get("error"), as_sent))
    if tool != "run_shell_command":
        return None
    body, ended, _ = text.removeprefix("Output: ").rpartition("\nProcess Group PGID: ")
    output, mark, code = body.rpartition("\nExit Code: ")
    if not (mark and code.isdigit()):
        output, code = body, "0"
    # A timeout, a signal or a process left running is reported in words that must reach the model.
    is_plain = ended and text.startswith("Output: ") and not given.get("is_background")
    if not is_plain or any(words in body[-300:] for words in ("\nSignal: ", "\nBackground PIDs: ")):
        return session.took(Result(given["command"], text))
    wanted = given.get("description", "")
    return session.took(Result(given["command"], output, code=int(code), description=wanted, as_sent=as_sent))


def _brief_if_compressed(event: Json, session: Session) -> str:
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
