"""RuoYi-Vue-Pro's replies: an approval's detail, its tasks and their comments, alone or saved together."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ctxmode.modes.workflow_step.readers.attachments import read_attachment
from ctxmode.modes.workflow_step.readers.bpmn import HIDDEN_PERMISSION, read_bpmn
from ctxmode.modes.workflow_step.readers.process import FORMAT, Process, Step, children, format_time
from ctxmode.text.times import seconds

Json = dict[str, Any]
_STATES = {
    -2: "skipped",
    -1: "not started",
    0: "waiting",
    1: "running",
    2: "approved",
    3: "rejected",
    4: "cancelled",
    5: "returned",
    6: "delegated",
    7: "approving",
    8: "awaiting revision",
}
_NOT_STARTED = -1
_ENDED = (2, 3, 4, 5)
_INTERNAL_VARIABLE = re.compile(
    r"PROCESS_|TASK_[A-Z]|RETURN_FLAG_|NEED_SIMULATE_|_FLOWABLE_|_ACTIVITI_|nrOf[A-Z]|loopCounter$|.*_assignees?$"
)
_PLAIN_COMMENT = "0"  # the other types are the engine's own log


class _Upload(NamedTuple):
    """A file that a form's field or a step refers to."""

    url: str
    field: str
    step: str


def is_reply(value: Any) -> bool:
    """Whether it is one process's reply, or holds one of each kind."""
    kinds = [kind for kind, _ in _replies_in(value)]
    return bool(kinds) and len(set(kinds)) == len(kinds)


def read_replies(value: Any) -> Process:
    """The process, with the attachments that were downloaded into `files`."""
    process, uploads = _read(value)
    files = value.get("files", {}) if isinstance(value, dict) else {}
    for upload in uploads:
        entry = {"url": upload.url, "field": upload.field, **files.get(upload.url, {})}
        process.attachments.append(read_attachment(entry, upload.step))
    return process


def file_urls(replies: Json) -> list[str]:
    """The files that the process's tasks, and its form's visible fields, refer to."""
    process, uploads = _read(replies)
    hidden = process.hidden_anywhere()
    return list(dict.fromkeys(upload.url for upload in uploads if upload.field not in hidden))


def hidden_fields(permissions: Json | None) -> list[str]:
    """The fields that a `formFieldsPermission` hides."""
    return [
        field for field, permission in (permissions or {}).items() if str(permission) == HIDDEN_PERMISSION
    ]


def _replies_in(value: Any) -> list[tuple[str, Any]]:
    """Each reply's kind and data."""
    value = _unwrapped(value)
    kind = _kind(value)
    if kind:
        return [(kind, value)]
    replies = [(_kind(part), part) for part in map(_unwrapped, children(value))]
    return [(kind, part) for kind, part in replies if kind]


def _unwrapped(value: Any) -> Any:
    return value["data"] if _has_keys(value, "code", "data") else value


def _has_keys(value: Any, *keys: str) -> bool:
    return isinstance(value, dict) and all(key in value for key in keys)


def _is_task(value: Any) -> bool:
    return _has_keys(value, "id", "taskDefinitionKey") and ("assigneeUser" in value or "reason" in value)


def _kind(value: Any) -> str:
    match value:
        case {"activityNodes": _} | {"processInstance": _, "processDefinition": _}:
            return "detail"
        case {"taskDefinitionKey": _} if _is_task(value):
            return "task"
        case {"formVariables": _, "processDefinitionId": _}:
            return "instance"
        case [{"taskId": _, "message": _, "processInstanceId": _}, *_]:
            return "comments"
        case [dict(first), *_]:
            # A page of someone's tasks spans many processes, and each is read by itself.
            process_id = first.get("processInstanceId")
            if all(_is_task(task) and task.get("processInstanceId") == process_id for task in value):
                return "tasks"
    return ""


def _read(value: Any) -> tuple[Process, list[_Upload]]:
    replies = dict(_replies_in(value))
    detail = replies.get("detail", {})
    comments = replies.get("comments", [])
    listed = replies.get("tasks", [])
    if not listed and not detail and "task" in replies:
        listed = [replies["task"]]
    instance = (
        detail.get("processInstance") or replies.get("instance") or _first(listed, "processInstance") or {}
    )
    definition = detail.get("processDefinition") or instance.get("processDefinition") or {}
    tasks = _with_children(listed) or list(_tasks_of_nodes(detail))

    process = Process(
        format=FORMAT,
        id=str(instance.get("id") or _first([*tasks, *comments], "processInstanceId") or ""),
        name=instance.get("name") or "",
        state=_state(detail.get("status", instance.get("status"))) or "",
        hidden=hidden_fields(detail.get("formFieldsPermission")),
        extra=_extra(detail, tasks, comments),
    )
    if definition.get("bpmnXml"):
        process.definition = read_bpmn(definition["bpmnXml"])
    process.form, uploads = _read_form(process, definition.get("formFields"), instance.get("formVariables"))
    for task in tasks:
        step = _read_step(task, [comment for comment in comments if comment.get("taskId") == task["id"]])
        if task.get("formFields"):
            form, added = _read_form(process, task["formFields"], task.get("formVariables"), step=step.id)
            step.extra = {"form": form} if form else {}
            uploads += added
        uploads += [_Upload(url, field="", step=step.id) for url in task.get("attachments") or ()]
        process.steps.append(step)
    # The engine lists tasks as they were created, but a process moves on as they end.
    ends = {str(task["id"]): seconds(task.get("endTime")) for task in tasks}
    process.steps.sort(key=lambda step: ends[step.id] or math.inf)
    return process, uploads


def _first(entries: list[Json], key: str) -> Any:
    return entries[0].get(key) if entries else None


def _extra(detail: Json, tasks: list[Json], comments: list[Json]) -> Json:
    """Comments on no known task, and the steps that the engine predicts."""
    task_ids = {task["id"] for task in tasks}
    upcoming = [node for node in detail.get("activityNodes") or () if node.get("status") == _NOT_STARTED]
    extra = {
        "comments": [_comment_text(comment) for comment in comments if comment.get("taskId") not in task_ids],
        "predicted": [{"id": str(node.get("id")), "name": node.get("name") or ""} for node in upcoming],
    }
    return {key: entries for key, entries in extra.items() if entries}


def _with_children(tasks: list[Json]) -> list[Json]:
    descendants = []
    for task in tasks:
        descendants += _with_children(task.get("children") or [])
    by_id = {task["id"]: task for task in descendants + tasks}
    return list(by_id.values())


def _tasks_of_nodes(detail: Json) -> Iterator[Json]:
    for node in detail.get("activityNodes") or ():
        if node.get("status") == _NOT_STARTED:
            continue
        for task in node.get("tasks") or ():
            inherited = {
                "name": node.get("name"),
                "taskDefinitionKey": node.get("id"),
                "createTime": node.get("startTime"),
                "endTime": node.get("endTime"),
            }
            # A countersigner who is done while the node is still open has no time of their own.
            if task.get("status") in _ENDED and not node.get("endTime"):
                inherited |= {"endTime": node.get("startTime"), "untimed": True}
            yield inherited | task


def _state(status: Any) -> str | None:
    return None if status is None else _STATES.get(status, f"status {status}")


def _nickname(user: Json | None) -> str | None:
    return (user or {}).get("nickname")


def _comment_text(comment: Json) -> str:
    return ": ".join(filter(None, (_nickname(comment.get("user")), comment.get("message"))))


def _read_step(task: Json, comments: list[Json]) -> Step:
    reason = task.get("reason") or ""
    remarks = [reason]
    for comment in comments:
        # The engine logs a comment of its own that repeats each decision's reason.
        repeats_reason = reason and (comment.get("message") or "").endswith(reason)
        if str(comment.get("type")) == _PLAIN_COMMENT or not repeats_reason:
            remarks.append(_comment_text(comment))
    moment = task.get("endTime") or task.get("createTime")
    return Step(
        id=str(task["id"]),
        state=_state(task.get("status")),
        operator=_nickname(task.get("assigneeUser") or task.get("ownerUser")),
        timestamp=None if task.get("untimed") else format_time(moment),
        comment="\n".join(filter(None, remarks)) or None,
        name=task.get("name") or "",
        activity=task.get("taskDefinitionKey") or "",
        started=format_time(task.get("createTime")),
        parent=task.get("parentTaskId") or "",
    )


def _read_form(
    process: Process, fields: Any, variables: Json | None, *, step: str = ""
) -> tuple[Json, list[_Upload]]:
    """The values in the form's order, and its uploads. Adds labels and hidden fields to the process."""
    values = {key: value for key, value in (variables or {}).items() if not _INTERNAL_VARIABLE.match(key)}
    form = {}
    uploads = []
    for rule in _rules(fields):
        key = rule.get("field")
        if not key:
            continue
        process.labels[key] = str(rule.get("title") or key)
        if rule.get("hidden") is True or rule.get("type") == "hidden":
            process.hidden.append(key)
        if key not in values:
            continue
        form[key] = _option_label(rule, values[key])
        if "upload" in str(rule.get("type")).lower():
            uploads += [_Upload(url, field=key, step=step) for url in _urls_in(form[key])]
    undeclared = {key: value for key, value in values.items() if key not in form}
    return form | undeclared, uploads


def _rules(rules: Any) -> Iterator[Json]:
    """The form designer's fields, which arrive as JSON in strings and nest in rows and tabs."""
    if not isinstance(rules, list):
        return
    for rule in rules:
        if isinstance(rule, str):
            with suppress(ValueError):
                rule = json.loads(rule)
        if not isinstance(rule, dict):
            continue
        yield rule
        inherited = {"hidden": True} if rule.get("hidden") is True else {}
        props = rule.get("props") or {}
        for child in (*_rules(rule.get("children")), *_rules(props.get("rule"))):
            yield child | inherited
        for column in _rules(props.get("columns")):
            for child in _rules(column.get("rule")):
                yield {"title": column.get("label")} | child | inherited


def _urls_in(value: Any) -> Iterator[str]:
    items = value if isinstance(value, list) else [value]
    for item in items:
        yield from re.findall(r"https?://[^,]+", str(item))


def _option_label(rule: Json, value: Any) -> Any:
    """A choice's label in place of its code."""
    options = [option for option in rule.get("options") or () if isinstance(option, dict)]
    labels = {str(option.get("value")): option.get("label") for option in options}
    if isinstance(value, list):
        return [labels.get(str(code)) or code for code in value]
    return labels.get(str(value)) or value
