"""How many generated passwords masking shows, and what it masks in folders that hold none.

A password counts as shown if any five of its characters in a row are left.
"""

import csv
import gzip
import io
import json
import random
import shlex
import string
import time
from collections import Counter
from pathlib import Path
from urllib.parse import quote
from xml.sax.saxutils import escape, quoteattr

from common import parser, report

from ctxmode.masking.secrets import MASK, mask_secrets

SHOWN_RUN = 5
LETTERS_AND_DIGITS = string.ascii_letters + string.digits
WORDS = ("summer", "horse", "battery", "tiger", "maple", "orange", "dragon", "winter", "falcon", "river")


def password(rng):
    """As a password manager or a person would make it."""
    symbols = rng.choice(["", "!@#$%^&*", string.punctuation, None])
    if symbols is not None:
        return "".join(rng.choices(LETTERS_AND_DIGITS + symbols, k=rng.randint(8, 24)))
    words = [rng.choice([word, word.title()]) for word in rng.sample(WORDS, 2)]
    return (
        rng.choice(["", ".", "-", "_", "@"]).join(words) + str(rng.randint(10, 2030)) + rng.choice(["", "!"])
    )


def sql(value):
    return "'" + value.replace("'", "''") + "'"


def delimited(value, delimiter, heading="password"):
    out = io.StringIO()
    rows = [["user", heading, "role"], ["ann", value, "admin"], ["bob", "", "guest"]]
    csv.writer(out, delimiter=delimiter).writerows(rows)
    return out.getvalue()


def piped(value):
    return value.replace("|", "\\|")


SYNTAXES = {
    "env": lambda value: f"HOST=db\nDB_PASSWORD={value}\nPORT=5432\n",
    "shell": lambda value: f"export PGPASSWORD={shlex.quote(value)} && psql",
    "yaml": lambda value: f"db:\n  password: {value}  # prod\n",
    "json": lambda value: json.dumps({"user": "ann", "password": value}),
    "json_in_string": lambda value: json.dumps({"body": json.dumps({"password": value})}),
    "toml": lambda value: f"[db]\npassword = {json.dumps(value)}\n",
    "ini": lambda value: f"[db]\npassword = {value}\n",
    "properties": lambda value: f"spring.datasource.password={value}\n",
    "xml": lambda value: f"<db><password>{escape(value)}</password></db>",
    "query": lambda value: f"GET /login?user=ann&password={quote(value, safe='')}&next=1 HTTP/1.1",
    "connection": lambda value: f"Server=db;User Id=sa;Password={value};Database=shop",
    "url": lambda value: f"postgres://app:{quote(value, safe='!$&*()+,;=')}@db/shop",
    "flag": lambda value: f"app --password {shlex.quote(value)} --verbose",
    "dockerfile": lambda value: f"FROM alpine\nENV DB_PASSWORD {value}\n",
    "python": lambda value: f"connect(user='ann', password={value!r})",
    "go": lambda value: f"\tdbPassword := {json.dumps(value)}\n",
    "kubernetes": lambda value: f"- name: DB_PASSWORD\n  value: {json.dumps(value)}\n",
    "sql": lambda value: f"ALTER ROLE ann WITH PASSWORD {sql(value)};",
    "insert": lambda value: f"INSERT INTO users (name, password) VALUES ('ann', {sql(value)});",
    "header": lambda value: f"Host: shop\r\nX-Api-Key: {value}\r\n",
    "logfmt": lambda value: f"level=info user=ann password={value} took=3ms",
    "chinese": lambda value: f"数据库密码是{value}，请保密。",
    "csv": lambda value: delimited(value, ","),
    "markdown": lambda value: f"| 用户 | 密码 |\n|---|---|\n| ann | {piped(value)} |\n",
    "psql": lambda value: f" id | password | role\n----+----------+-----\n  1 | {value} | admin\n(1 row)\n",
    "aligned": lambda value: f"USER  {'PASSWORD':26}ROLE\nann   {value:26}admin\n",
    "patch": lambda value: f"--- a/.env\n+++ b/.env\n@@ -1 +1,2 @@\n A=1\n+MAILER={value}\n",
    "grep": lambda value: f"./api/.env.local:3:MAILER={value}\n",
    "env_variant": lambda value: f"REDIS_PASSWORD_STAGING={value}\r\n",
    "compose": lambda value: f"    environment:\n      - MYSQL_ROOT_PASSWORD={value}\n",
    "env_in_json": lambda value: json.dumps({"Env": ["TZ=UTC", f"SMTP_PASS={value}"]}),
    "yaml_in_json": lambda value: json.dumps({"out": f"db:\n  password: {value}\n  port: 1\n"}),
    "yaml_quoted": lambda value: f"adminPassword: {sql(value)}\n",
    "yaml_by_grep": lambda value: f"deploy/values.yaml:40:    rootPassword: {value}\n",
    "javascript": lambda value: f"const config = {{ clientSecret: {json.dumps(value)}, retries: 3 }};",
    "php": lambda value: f"define('DB_PASSWORD', {value!r});",
    "ruby": lambda value: f"{{ :password => {json.dumps(value)} }}",
    "xml_attribute": lambda value: f'<add key="MailPassword" value={quoteattr(value)} />',
    "flag_equals": lambda value: f"mongodump --password={shlex.quote(value)} --db shop",
    "mysql_user": lambda value: f"CREATE USER 'a'@'%' IDENTIFIED BY {sql(value)};",
    "go_dsn": lambda value: f"DSN=app:{value}@tcp(db:3306)/shop",
    "chinese_list": lambda value: f"账号：ann\n初始密码：{value}\n",
    "tsv": lambda value: delimited(value, "\t", "Passwd"),
    "semicolons": lambda value: "员工账号\n" + delimited(value, ";", "登录密码"),
    "mysql_table": lambda value: f"+---+---+\n| user | pwd |\n+---+---+\n| ann | {value} |\n+---+---+\n",
}
# Keep these out of sight while changing the rules, or write new ones afterwards.
HELD_OUT = {
    "env_numbered": lambda value: f"    12\tLDAP_BIND_PASSWORD_2={value}\n",
    "systemd": lambda value: f"[Service]\nEnvironment={json.dumps('GF_ADMIN_PASSWORD=' + value)}\n",
    "docker_run": lambda value: f"docker run -e POSTGRES_PASSWORD={shlex.quote(value)} -d postgres",
    "yaml_list": lambda value: f"users:\n- passwd: {value}\n  name: ann\n",
    "yaml_in_patch": lambda value: f"@@ -1 +1,2 @@\n ldap:\n+  bind_password: {value}\n",
    "json_indented": lambda value: json.dumps({"smtp": {"smtpPassword": value, "port": 25}}, indent=2),
    "json_pair": lambda value: json.dumps([{"name": "JWT_SECRET", "value": value}]),
    "hcl": lambda value: f"  master_password   = {json.dumps(value)}\n",
    "my_cnf": lambda value: f"[client]\r\nuser=root\r\npassword={value}\r\n",
    "java": lambda value: f"private static final String KEYSTORE_PASSWORD = {json.dumps(value)};",
    "python_dict": lambda value: repr({"USER": "ann", "PASSWORD": value}),
    "spring_xml": lambda value: f'<property name="password" value={quoteattr(value)}/>',
    "odbc": lambda value: f"Driver=x;Server=db;UID=sa;PWD={value};",
    "form": lambda value: f"grant_type=x&client_secret={quote(value, safe='')}&scope=read",
    "sql_update": lambda value: f"UPDATE users SET password = {sql(value)} WHERE id = 1;",
    "log": lambda value: f"2026-01-05 10:00:01 WARN login failed, user: ann, password: {value}\n",
    "chinese_prose": lambda value: f"管理员口令为 {value} ，登录后请修改。",
    "csv_titled": lambda value: "Accounts,,\r\n,,\r\n" + delimited(value, ",", "User Password"),
    "markdown_bold": lambda value: f"Logins\n\n| **Password** | Host |\n|:--|:--|\n| {piped(value)} | db |\n",
    "patch_removed": lambda value: f"--- a/prod.env\n+++ b/prod.env\n@@ -1 +0,0 @@\n-export SALT={value}\n",
}


def is_shown(value, write):
    masked = mask_secrets(write(value))
    frame = write("")
    runs = (value[start : start + SHOWN_RUN] for start in range(len(value) - SHOWN_RUN + 1))
    return MASK not in masked or any(run in masked and run not in frame for run in runs)


def shown_passwords(syntaxes, seed, count):
    rng = random.Random(seed)
    shown = Counter()
    for name, write in syntaxes.items():
        shown[name] = sum(is_shown(password(rng), write) for _ in range(count))
    worst, most = shown.most_common(1)[0]
    return {
        "syntaxes": len(syntaxes),
        "shown_percent": 100 * shown.total() / (count * len(syntaxes)),
        "worst": worst,
        "worst_percent": 100 * most / count,
        "shown": dict(shown.most_common()),
    }


def texts_in(folder):
    for path in sorted(folder.rglob("*")):
        if path.is_file() and ".git" not in path.parts:
            content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            if b"\0" not in content[:8000]:
                yield path, content.decode("utf-8", "replace")


def masks_in(folder):
    masks = 0
    characters = 0
    seconds = 0.0
    for _, text in texts_in(folder):
        start = time.process_time()
        masked = mask_secrets(text)
        seconds += time.process_time() - start
        masks += masked.count(MASK) - text.count(MASK)
        characters += len(text)
    return {"masks": masks, "million_characters": round(characters / 1e6, 1), "cpu_s": round(seconds, 2)}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("folders", nargs="*", type=Path, help="folders to count masks in")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--count", type=int, default=1000, help="passwords for each syntax")
    arguments.add_argument("--held-out", action="store_true", help="use the syntaxes that are not tuned on")
    options = arguments.parse_args()
    figures = shown_passwords(HELD_OUT if options.held_out else SYNTAXES, options.seed, options.count)
    report(figures | {folder.name: masks_in(folder) for folder in options.folders})


if __name__ == "__main__":
    main()
