"""Against a mock written from RuoYi-Vue-Pro's controllers and value objects."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from ctxmode import Workspace
from ctxmode.connectors.access import Access
from ctxmode.errors import BadInput, Conflict, Denied, NotFound, Unavailable
from tests.lacks import need_modules
from tests.modes.workflow_step.approvals import PHONE, encoded, pdf

START = 1775955720000
BPMN = """<definitions xmlns:flowable="http://flowable.org/bpmn"><process id="p">
<userTask id="sign" name="会签"><extensionElements><flowable:fieldsPermission field="F3" permission="3"/>
</extensionElements></userTask><userTask id="pay" name="付款"/>
<sequenceFlow sourceRef="sign" targetRef="pay"/>
</process></definitions>"""


def task(key, activity, status, start, end=None, **more):
    times = {"createTime": START + start * 1000, "endTime": end and START + end * 1000}
    user = {"assigneeUser": {"id": 1, "nickname": f"user-{key}"}, "reason": end and f"reason {key}"}
    return (
        {
            "id": key,
            "name": activity,
            "taskDefinitionKey": activity,
            "status": status,
            "processInstanceId": "42",
        }
        | times
        | user
        | more
    )


class Mock(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        query, path = dict(parse_qsl(url.query)), url.path.removeprefix("/admin-api")
        server.seen.append((path, self.headers.get("Authorization")))
        server.before(path)
        if path.startswith("/infra/file/"):
            return self.send(pdf(f"Hotel invoice, call {PHONE}"))
        if server.failure:
            return self.send(*server.failure)
        replies = {
            "/bpm/process-instance/get-approval-detail": detail(server, query.get("activityId")),
            "/bpm/task/list-by-process-instance-id": server.tasks
            if query["processInstanceId"] == "42"
            else [],
        } | ({"/bpm/comment/list-by-process-instance-id": server.comments} if server.comments else {})
        if (self.headers["Authorization"], self.headers["tenant-id"]) != ("Bearer good", "1"):
            body = {"code": 401, "msg": "账号未登录"}
        elif path not in replies:
            body = {"code": 404, "msg": "请求地址不存在"}
        elif "detail" in path and query["processInstanceId"] != "42":
            body = {"code": 1009004000, "msg": "流程实例不存在"}
        else:
            body = {"code": 0, "msg": "", "data": replies[path]}
        self.send(encoded({"data": None} | body))

    def send(self, body, status=200):
        self.send_response(status)
        self.send_header("Retry-After", "30")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def detail(server, activity=None):
    fields = [
        {
            "type": "fcRow",
            "children": [
                {"type": "select", "field": "F1", "title": "类型", "options": [{"label": "差旅", "value": 2}]}
            ],
        },
        {"type": "input", "field": "F2", "title": "手机"},
        {"type": "input", "field": "F3", "title": "底价"},
        {"type": "UploadFile", "field": "F4", "title": "发票"},
    ]
    uploads = [f"{server.url}/admin-api/infra/file/4/get/invoice.pdf", f"{server.url}/private/other.pdf"]
    variables = {"F1": 2, "F2": PHONE, "F3": "floor-987", "F4": uploads, "PROCESS_STATUS": 1}
    variables |= {"RETURN_FLAG_start": True, "NEED_SIMULATE_TASK_IDS": ["lead"]}
    return {
        "status": 1,
        "activityNodes": [
            {
                "id": "sign",
                "name": "会签",
                "status": 1,
                "startTime": START,
                "tasks": [{"id": "t4", "status": 1}],
            },
            {"id": "pay", "name": "付款", "status": -1, "tasks": None},
        ],
        "formFieldsPermission": {"F1": "1", "F3": "3"} if activity == "sign" else None,
        "todoTask": None,
        "processDefinition": {"formFields": [json.dumps(one) for one in fields], "bpmnXml": server.bpmn},
        "processInstance": {
            "id": "42",
            "name": "报销",
            "formVariables": variables,
            "summary": [{"key": "底价", "value": "floor-987"}],
        },
    }


@pytest.fixture
def server(home, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as mock:
        mock.url, mock.seen, mock.failure, mock.bpmn = f"http://127.0.0.1:{mock.server_port}", [], None, None
        mock.before = mock.handle_error = lambda *_: None
        mock.tasks = [
            task("t1", "start", 2, 0, 1),
            task("t2", "lead", 5, 1, 2),
            task("t3", "start", 2, 2, 3),
            task("t4", "sign", 1, 3),
            task("t5", "sign", 2, 3, 5),
            task("t6", "legal", 2, 3, 4),
        ]
        said = {"taskId": "t5", "processInstanceId": "42", "user": {"nickname": "user-t5"}}
        mock.comments = [
            said | {"type": "0", "message": f"call {PHONE}"},
            said | {"type": "1", "message": "审批通过，原因是：reason t5"},
        ]
        (home / "config.toml").write_text(f'[ruoyi]\nurl = "{mock.url}"\ntimeout = 1')
        monkeypatch.setenv("RUOYI_TOKEN", "good")
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        mock.shutdown()


PREFIXED = BPMN.replace(" field=", " flowable:field=").replace(" permission=", " flowable:permission=")


@pytest.mark.parametrize("bpmn", [None, BPMN, PREFIXED])
def test_a_live_process(server, workspace, bpmn):
    need_modules("pypdfium2")
    server.bpmn = bpmn
    cut = workspace.slice("ruoyi:42")
    data, current = cut.data, cut.data["current_step"]
    assert (current["id"], current["state"], current["operator"]) == ("t4", "running", "user-t4")
    assert current["timestamp"] == "2026-04-12T01:02:03Z"
    groups = ("previous_steps", "countersigners", "parallel_steps", "returns", "next_steps")
    assert [[one["id"] for one in data[name]] for name in groups] == [
        ["t3", "t5"],
        ["t5"],
        ["t6"],
        ["t2"],
        ["pay"],
    ]
    assert data["countersigners"][0]["comment"] == f"reason t5\nuser-t5: call {data['form']['手机']}"
    assert list(data["form"]) == ["类型", "手机", "发票"] and data["form"]["类型"] == "差旅"
    invoice, other = data["attachments"]
    assert (
        invoice["page_count"] == 1
        and invoice["ocr_text"].startswith("Hotel invoice")
        and "file_urls" in other["note"]
    )
    assert [one for one in server.seen if "bpm" not in one[0]] == [("/infra/file/4/get/invoice.pdf", None)]
    everything = workspace.slice(cut.handle, mode="full", budget=9000).text
    assert not [one for one in (PHONE, "floor-987", "底价", "PROCESS_") if one in everything]


def test_an_older_release_without_comments(server, workspace):
    server.comments = None
    assert workspace.slice("ruoyi:42", step="t5").data["current_step"]["comment"] == "reason t5"


def test_saved_replies(server, workspace):
    saved, tasks = ({"code": 0, "msg": "", "data": data} for data in (detail(server, "sign"), server.tasks))
    for source in (saved, tasks, {"approval": saved, "tasks": tasks}):
        cut = workspace.slice(encoded(source))
        assert cut.data["current_step"]["id"] == "t4"
        assert "floor-987" not in workspace.slice(cut.handle, mode="full", budget=9000).text


def test_a_comment_that_ends_as_the_reason_does_is_kept(server, workspace):
    server.comments[0]["message"] = "I dispute reason t5"
    assert "I dispute" in workspace.slice("ruoyi:42", step="t5").data["current_step"]["comment"]


def test_a_task_that_waits_for_its_applicant_is_a_return(server, workspace):
    server.tasks[3]["status"] = 8
    data = workspace.slice("ruoyi:42").data
    assert data["current_step"]["state"] == "awaiting revision" and data["returns"][-1]["id"] == "t4"


def test_a_file_in_a_tasks_own_form_is_read(server, workspace):
    need_modules("pypdfium2")
    field = {"type": "UploadFile", "field": "G1", "title": "回单"}
    url = f"{server.url}/admin-api/infra/file/4/get/receipt.pdf"
    server.tasks[4] |= {"formFields": [json.dumps(field)], "formVariables": {"G1": url}}
    receipt = workspace.slice("ruoyi:42").data["attachments"][-1]
    assert (receipt["name"], receipt["step"], receipt["page_count"]) == ("receipt.pdf", "t5", 1)


def test_a_page_of_tasks_is_several_processes(workspace):
    tasks = [
        task(
            f"t{key}", "sign", 1, 0, processInstanceId=key, processInstance={"id": key, "name": f"报销{key}"}
        )
        for key in ("7", "8")
    ]
    data = workspace.slice(encoded({"code": 0, "data": {"list": tasks, "total": 2}}), process="7").data
    assert data["process"] == {"id": "7", "name": "报销7", "state": "", "steps": 1}


def test_a_process_that_moves_is_read_again(server, workspace):
    def finish(path):
        if "detail" in path:
            server.tasks[3] = task("t4", "sign", 2, 3, 9)

    server.before = finish
    assert workspace.slice("ruoyi:42").data["current_step"]["state"] == "approved"
    server.before = lambda _: server.tasks.append(task(str(len(server.seen)), "x", 1, 9))
    with pytest.raises(Conflict, match="kept changing"):
        workspace.slice("ruoyi:42")


@pytest.mark.parametrize(
    ("failure", "error", "message"),
    [
        ((b'{"code": 429, "msg": "too fast"}', 200), Unavailable, "429.*limiting"),
        ((b"slow down", 429), Unavailable, "429.*30 s"),
        ((b"<html>bad gateway</html>", 502), Unavailable, "502"),
        ((b"<html>login</html>", 200), Unavailable, "check `url`"),
        ((b'{"code": 403, "msg": "no"}', 200), Denied, "403.*permissions"),
        ((b'{"code": 500, "msg": "oops"}', 200), Unavailable, "500.*oops"),
    ],
)
def test_an_engines_error_is_named(server, workspace, failure, error, message):
    server.failure = failure
    with pytest.raises(error, match=message):
        workspace.slice("ruoyi:42")


def test_wrong_ids_tokens_and_callers(server, workspace, monkeypatch):
    with pytest.raises(Denied, match="may not read"):
        workspace.acting_for(Access()).slice("ruoyi:42")
    with pytest.raises(BadInput, match="names no process"):
        workspace.slice("ruoyi:42&x=1")
    assert not server.seen
    with pytest.raises(NotFound, match="流程实例不存在"):
        workspace.slice("ruoyi:43")
    monkeypatch.setenv("RUOYI_TOKEN", "stale")
    with pytest.raises(Denied, match="Renew"):
        workspace.slice("ruoyi:42")


def test_a_silent_or_dead_engine(server, workspace):
    server.before = lambda _: time.sleep(1.2)
    with pytest.raises(Unavailable, match="did not answer"):
        workspace.slice("ruoyi:42")
    server.shutdown()
    server.server_close()
    with pytest.raises(Unavailable, match="Cannot reach RuoYi"):
        workspace.slice("ruoyi:42")


def test_it_must_be_set_up(project):
    with Workspace() as workspace, pytest.raises(BadInput, match=r"\[ruoyi\]"):
        workspace.slice("ruoyi:42")
