"""RuoYi-Vue-Pro's replies: an approval's detail, its tasks and their comments, alone or saved together."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ctxmode.modes.workflow_step.readers.attachments import read_attachment
from ctxmode.modes.workflow_step.readers.bpmn import read_bpmn
from ctxmode.modes.workflow_step.readers.process import FORMAT, Process, Step, readable
from ctxmode.text.times import seconds

Json = dict[str, Any]
_Upload = tuple[str, str, str]
"""A file's URL, its form field and its step."""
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
_INTERNAL = re.compile(
    r"PROCESS_|TASK_[A-Z]|RETURN_FLAG_|NEED_SIMULATE_|_FLOWABLE_|_ACTIVITI_|nrOf[A-Z]|loopCounter$|.*_assignees?$"
)
_PLAIN_COMMENT = "0"  # the other types are the engine's own log


def _unwrapped(value: Any) -> Any:
    return value["data"] if isinstance(value, dict) and {"code", "data"} <= value.keys() else value


def _is_task(value: Any) -> bool:
    keys = value.keys() if isinstance(value, dict) else set()
    return {"id", "taskDefinitionKey"} <= keys and bool(keys & {"assigneeUser", "reason"})


def _kind(value: Any) -> str:
    if isinstance(value, dict):
        if "activityNodes" in value or {"processInstance", "processDefinition"} <= value.keys():
            return "detail"
        if _is_task(value):
            return "task"
        return "instance" if {"formVariables", "processDefinitionId"} <= value.keys() else ""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        if {"taskId", "message", "processInstanceId"} <= value[0].keys():
            return "comments"
        # A page of someone's tasks spans many processes, and each is read by itself.
        own = value[0].get("processInstanceId")
        if all(_is_task(one) and one.get("processInstanceId") == own for one in value):
            return "tasks"
    return ""


def _parts(value: Any) -> list[tuple[str, Any]]:
    value = _unwrapped(value)
    if kind := _kind(value):
        return [(kind, value)]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [(kind, part) for part in map(_unwrapped, inner) if (kind := _kind(part))]


def is_reply(value: Any) -> bool:
    """Whether it is one process's reply, or holds one of each kind."""
    kinds = [kind for kind, _ in _parts(value)]
    return bool(kinds) and len(set(kinds)) == len(kinds)


def hidden_by(permissions: Json | None) -> list[str]:
    return [field for field, permission in (permissions or {}).items() if str(permission) == "3"]


def read_replies(value: Any) -> Process:
    process, uploads = _read(value)
    files = value.get("files", {}) if isinstance(value, dict) else {}
    for url, field, step in uploads:
        process.attachments.append(read_attachment({"url": url, "field": field, **files.get(url, {})}, step))
    return process


def file_urls(replies: Json) -> list[str]:
    """The files that the process's tasks, and its form's visible fields, refer to."""
    process, uploads = _read(replies)
    hidden = process.hidden_anywhere()
    return list(dict.fromkeys(url for url, field, _ in uploads if field not in hidden))


def _read(value: Any) -> tuple[Process, list[_Upload]]:
    parts = dict(_parts(value))
    detail, comments = parts.get("detail", {}), parts.get("comments", [])
    listed = parts.get("tasks") or ([parts["task"]] if "task" in parts and not detail else [])
    named = next((task.get("processInstance") for task in listed), None)
    instance = detail.get("processInstance") or parts.get("instance") or named or {}
    definition = detail.get("processDefinition") or instance.get("processDefinition") or {}
    tasks = _with_children(listed) or list(_tasks_of_nodes(detail))
    key = instance.get("id") or next((t.get("processInstanceId") for t in (*tasks, *comments)), None)
    state = _state(detail.get("status", instance.get("status")))
    process = Process(FORMAT, str(key or ""), instance.get("name") or "", state or "")
    process.hidden = hidden_by(detail.get("formFieldsPermission"))
    process.definition = read_bpmn(xml) if (xml := definition.get("bpmnXml")) else {}
    process.form, uploads = _form(process, definition.get("formFields"), instance.get("formVariables"))
    for task in tasks:
        step = _step(task, [said for said in comments if said.get("taskId") == task["id"]])
        if fields := task.get("formFields"):
            own, added = _form(process, fields, task.get("formVariables"), step.id)
            step.extra = {"form": own} if own else {}
            uploads += added
        uploads += [(url, "", step.id) for url in task.get("attachments") or ()]
        process.steps.append(step)
    # The engine lists tasks as they were created, but a process moves on as they end.
    ends = {str(task["id"]): seconds(task.get("endTime")) for task in tasks}
    process.steps.sort(key=lambda step: ends[step.id] or float("inf"))
    known = {task["id"] for task in tasks}
    if loose := [_said(said) for said in comments if said.get("taskId") not in known]:
        process.extra["comments"] = loose
    predicted = (node for node in detail.get("activityNodes") or () if node.get("status") == -1)
    if upcoming := [{"id": str(node.get("id")), "name": node.get("name") or ""} for node in predicted]:
        process.extra["predicted"] = upcoming
    return process, uploads


def _with_children(tasks: list[Json]) -> list[Json]:
    children = [child for task in tasks for child in _with_children(task.get("children") or [])]
    return list({task["id"]: task for task in (*children, *tasks)}.values())


def _tasks_of_nodes(detail: Json) -> Iterator[Json]:
    for node in detail.get("activityNodes") or ():
        times = {"createTime": node.get("startTime"), "endTime": node.get("endTime")}
        for task in (node.get("tasks") or ()) if node.get("status") != -1 else ():
            is_early = task.get("status") in (2, 3, 4, 5) and not node.get("endTime")
            ended = {"endTime": node.get("startTime"), "untimed": True} if is_early else {}
            yield {"name": node.get("name"), "taskDefinitionKey": node.get("id"), **times, **ended, **task}


def _state(status: Any) -> str | None:
    return None if status is None else _STATES.get(status, f"status {status}")


def _nickname(user: Json | None) -> str | None:
    return (user or {}).get("nickname")


def _said(comment: Json) -> str:
    return ": ".join(filter(None, (_nickname(comment.get("user")), comment.get("message"))))


def _step(task: Json, comments: list[Json]) -> Step:
    reason, operator = task.get("reason") or "", _nickname(task.get("assigneeUser") or task.get("ownerUser"))
    # The engine logs a comment of its own that repeats each decision's reason.
    said = [
        _said(one)
        for one in comments
        if str(one.get("type")) == _PLAIN_COMMENT
        or not (reason and (one.get("message") or "").endswith(reason))
    ]
    return Step(
        str(task["id"]),
        _state(task.get("status")),
        operator,
        None if task.get("untimed") else readable(task.get("endTime") or task.get("createTime")),
        "\n".join(filter(None, (reason, *said))) or None,
        name=task.get("name") or "",
        activity=task.get("taskDefinitionKey") or "",
        started=readable(task.get("createTime")),
        parent=task.get("parentTaskId") or "",
    )


def _rules(rules: Any) -> Iterator[Json]:
    """The form designer's fields, which arrive as JSON in strings and nest in rows and tabs."""
    for rule in rules if isinstance(rules, list) else ():
        if isinstance(rule, str):
            with suppress(ValueError):
                rule = json.loads(rule)
        if isinstance(rule, dict):
            yield rule
            hidden = {"hidden": True} if rule.get("hidden") is True else {}
            props = rule.get("props") or {}
            for inner in (rule.get("children"), props.get("rule")):
                yield from (child | hidden for child in _rules(inner))
            for column in _rules(props.get("columns")):
                title = {"title": column.get("label")}
                yield from (title | one | hidden for one in _rules(column.get("rule")))


def _form(
    process: Process, fields: Any, variables: Json | None, step: str = ""
) -> tuple[Json, list[_Upload]]:
    """The values in the form's order, and its uploads. Notes labels and hidden fields."""
    values = {key: value for key, value in (variables or {}).items() if not _INTERNAL.match(key)}
    form, uploads = {}, []
    for rule in _rules(fields):
        if not (key := rule.get("field")):
            continue
        process.labels[key] = str(rule.get("title") or key)
        if rule.get("hidden") is True or rule.get("type") == "hidden":
            process.hidden.append(key)
        if key in values:
            form[key] = _chosen(rule, values[key])
            if "upload" in str(rule.get("type")).lower():
                held = form[key] if isinstance(form[key], list) else [form[key]]
                uploads += [
                    (url, key, step) for one in held for url in re.findall(r"https?://[^,]+", str(one))
                ]
    return form | {key: value for key, value in values.items() if key not in form}, uploads


def _chosen(rule: Json, value: Any) -> Any:
    """A choice's label in place of its code."""
    labels = {str(o.get("value")): o.get("label") for o in rule.get("options") or () if isinstance(o, dict)}
    if isinstance(value, list):
        return [labels.get(str(one)) or one for one in value]
    return labels.get(str(value)) or value
