"""Gemini CLI. A hook replaces a result by denying it, once the tool has run, with the slice as reason."""

import os

from ctxmode.agents.hosts.host import SHORTENED_NOTICE, Host, Json, added_context, path_at
from ctxmode.agents.results import ToolResult, head_and_tail, mcp_result, parse_exit_code, text_of
from ctxmode.agents.session import AgentSession

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path

    from ctxmode.agents.install.plan import Plan

_UNTRUSTED_START = "<untrusted_context>\n"
_UNTRUSTED_END = "\n</untrusted_context>"
_REPLY_TO_SUMMARY = b'"Got it. Thanks for the additional context!"'
_WATCHED_TOOLS = "^(run_shell_command|replace|write_file|mcp_(?!ctxmode_).*)$"
_MESSAGE_ID_LENGTH = 36
_SYSTEM_FOLDERS = ("/etc/gemini-cli", "/Library/Application Support/GeminiCli", "C:/ProgramData/gemini-cli")

# In characters.
_SENT_HEAD = 8000
_SENT_TAIL = 32_000
_STATUS_LINES = 300


class GeminiCli(Host):
    """Google's agent."""

    name = "gemini-cli"
    program = "gemini"
    project_folder = ".gemini"
    settings_names = ("settings.json",)
    request_event = "BeforeAgent"
    slice_tool = "mcp_ctxmode_slice"

    def folder(self) -> "Path":
        return path_at("~", "GEMINI_CLI_HOME") / ".gemini"

    def settings_files(self, project: "Path") -> "list[Path]":
        system = [
            path_at(f"{folder}/settings.json", "GEMINI_CLI_SYSTEM_SETTINGS_PATH")
            for folder in _SYSTEM_FOLDERS
        ]
        return [*super().settings_files(project), *system]

    def handle(self, event: Json, session: AgentSession) -> Json | None:
        name = event["hook_event_name"]
        brief = ""
        if name == "SessionStart":
            brief = session.brief(is_continued=event.get("source") == "resume")
        elif name == self.request_event:
            brief = _brief_if_compressed(event, session)
            typed = event["prompt"].rpartition("</hook_context>")[2]
            session.record_request(typed.strip())
        elif name == "AfterAgent":
            session.end_turn(event.get("prompt_response") or "")
        elif name == "AfterTool":
            sliced = _after_tool(event, session)
            if sliced:
                return {"decision": "deny", "reason": f"{SHORTENED_NOTICE}\n{_marked_untrusted(sliced)}"}
            brief = _brief_if_compressed(event, session)
        return added_context(name, brief)

    def fill_plan(self, plan: "Plan") -> None:
        from ctxmode.agents.install.plan import HOOK_TIMEOUT_SECONDS

        settings = plan.folder / "settings.json"
        milliseconds = HOOK_TIMEOUT_SECONDS * 1000
        for event in ("SessionStart", "BeforeAgent", "AfterAgent"):
            plan.hook(settings, event, timeout=milliseconds)
        plan.hook(settings, "AfterTool", matcher=_WATCHED_TOOLS, timeout=milliseconds)
        plan.set(settings, ("mcpServers", "ctxmode"), plan.server)

    def problems(self, project: "Path") -> list[str]:
        from ctxmode.agents.install.values import table_at

        problems = []
        if not self._trusts(project):
            problems.append(
                f"it does not trust {project}, so it runs no hooks or MCP servers there. "
                "Start it in that folder, and trust the folder when it asks, or with /permissions."
            )
        for file, values in self.settings(project).items():
            hooks = table_at(values, "hooksConfig")
            if hooks.get("enabled") is False or "ctxmode" in str(hooks.get("disabled")):
                problems.append(f"hooks are turned off. Mend hooksConfig in {file}.")
        return problems

    def denied(self, project: "Path") -> list[str]:
        from ctxmode.agents.hosts.gemini_policies import denied_globs
        from ctxmode.agents.hosts.read_rules import ignore_file_globs
        from ctxmode.agents.install.values import list_at

        globs = ignore_file_globs(project, ".geminiignore")
        for values in self.settings(project).values():
            for name in list_at(values, "context.fileFiltering.customIgnoreFilePaths"):
                globs += ignore_file_globs(project, str(name))
        return globs + denied_globs(self._policy_tiers(project), project)

    def _policy_tiers(self, project: "Path") -> "list[list[Path]]":
        """The files and folders of extensions', the project's, the user's and administrators' policies."""
        from ctxmode.agents.install.values import list_at

        user = [self.folder() / "policies"]
        admin = [path_at(folder) / "policies" for folder in _SYSTEM_FOLDERS]
        for values in self.settings(project).values():
            user += [project / path_at(str(path)) for path in list_at(values, "policyPaths")]
            admin += [project / path_at(str(path)) for path in list_at(values, "adminPolicyPaths")]
        extensions = list(self.folder().glob("extensions/*/policies"))
        return [extensions, [project / self.project_folder / "policies"], user, admin]

    def _trusts(self, project: "Path") -> bool:
        """As Gemini CLI decides it: by the environment, the user's settings, then the longest rule."""
        from ctxmode.agents.install.values import read_settings, table_at

        forced = os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")
        if forced == "false" or os.environ.get("GEMINI_RESTRICTED_MODE") == "true":
            return False
        user_settings = read_settings(self.folder() / "settings.json")
        if forced == "true" or table_at(user_settings, "security.folderTrust").get("enabled") is False:
            return True
        rules_file = path_at(str(self.folder() / "trustedFolders.json"), "GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        rules = read_settings(rules_file)
        for path in sorted(rules, key=len, reverse=True):
            folder = path_at(path).parent if rules[path] == "TRUST_PARENT" else path_at(path)
            if project.is_relative_to(folder.resolve()):
                return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
        return False


def _marked_untrusted(text: str) -> str:
    """Quoted output must stay inside the marks that tell the model not to obey it."""
    escaped = text.replace("</untrusted_context>", "&lt;/untrusted_context&gt;")
    return _UNTRUSTED_START + escaped + _UNTRUSTED_END


def _after_tool(event: Json, session: AgentSession) -> str | None:
    """Returns the slice to send, if any."""
    tool = event["tool_name"]
    arguments = event["tool_input"]
    response = event["tool_response"]
    failed = bool(response.get("error"))
    if tool in ("replace", "write_file"):
        if not failed:
            path = arguments["file_path"]
            session.record_edit(path, arguments.get("old_string", ""), arguments.get("new_string", ""))
        return None
    content = text_of(response.get("llmContent"))
    text = content.removeprefix(_UNTRUSTED_START).removesuffix(_UNTRUSTED_END)
    as_sent = head_and_tail(content, _SENT_HEAD, _SENT_TAIL)
    if "mcp_context" in event:
        return session.take_result(mcp_result(tool, arguments, text, failed=failed, as_sent=as_sent))
    if tool == "run_shell_command":
        return session.take_result(_command_result(arguments, text, as_sent))
    return None


def _command_result(arguments: Json, report: str, as_sent: str) -> ToolResult:
    """A report is `Output: …`, then status lines such as `Exit Code: 1`, and last the process group."""
    body, last_line, _ = report.removeprefix("Output: ").rpartition("\nProcess Group PGID: ")
    status = body[-_STATUS_LINES:]
    has_ended = report.startswith("Output: ") and last_line and not arguments.get("is_background")
    # A timeout, a signal or a process left running is reported in words that must reach the model.
    if not has_ended or "\nSignal: " in status or "\nBackground PIDs: " in status:
        return ToolResult(arguments["command"], report)
    output, label, number = body.rpartition("\nExit Code: ")
    code = parse_exit_code(number) if label else None
    if code is None:  # it leaves the line out for a success
        output = body
        code = 0
    description = arguments.get("description", "")
    return ToolResult(arguments["command"], output, code=code, description=description, as_sent=as_sent)


def _brief_if_compressed(event: Json, session: AgentSession) -> str:
    """No hook follows a compression, but the transcript gains the model's set reply to the summary."""
    transcript_path = event.get("transcript_path") or ""
    if not (os.path.isfile(transcript_path) and session.journal.exists()):
        return ""
    with (
        open(session.journal.transcript_position_file, "a+", encoding="ascii") as position,
        open(transcript_path, "rb") as transcript,
    ):
        position.seek(0)
        offset, _, known_reply = position.read().partition(" ")
        transcript.seek(int(offset or 0))
        # The reply's own id tells a new compression from the same history written out again.
        latest_reply = _last_reply_id(transcript.read()) or known_reply
        position.truncate(0)
        position.write(f"{transcript.tell()} {latest_reply}")
    if latest_reply == known_reply:
        return ""
    return session.brief(is_continued=True)


def _last_reply_id(transcript: bytes) -> str:
    before_reply, _, _ = transcript.rpartition(_REPLY_TO_SUMMARY)
    _, _, from_id = before_reply.rpartition(b'"id":"')
    return from_id[:_MESSAGE_ID_LENGTH].hex()


HOST = GeminiCli()
