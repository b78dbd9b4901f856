import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.masking import secrets
from ctxmode.masking.secrets import mask_secrets


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("token ", "ghp_" + "a1" * 18, ""),
        ('{"key": "', "sk-ant-api03-" + "x9" * 20, '"}'),
        ("id=", "AKIA" + "A7" * 8, "\n"),
        ("postgres://app:", "hunter22", "@db/shop"),
        ("export DB_PASSWORD=", "correct-horse", " && run"),
        ('OPENAI_API_KEY = "', "abcdef123456", '"'),
        ("Authorization: Bearer ", "abc123def456ghi789", ""),
        ('{"password": "', "s3cretvalue", '"}'),
        ("POSTGRES_PASSWORD: ", "hunter23abc", "\n"),
        ("AWS_SECRET_ACCESS_KEY: ", "wJalrXUtnFEMI/K7MDENG/bPxRfiCY", ""),
        ('{"api_key": "', "a8f5f167f44f4964", '", "n": 1}'),
        ('"{\\"accessToken\\":\\"', "9f8e7d6c5b4a3928", '\\"}"'),
        ("password = ", "hunter24abc", ""),
        ("SECRET_KEY_BASE=", "abcdef0123456789", ""),
        ("密码 DB_PASSWORD=", "p@ss;word(99)x", "，然后重启"),
        ('DB_PASSWORD="', "correct horse battery", '"'),
        ("postgres://app:", "p@ssw0rd99", "@db/shop"),
        ("authorization: token ", "abcdef0123456789abcdef", ""),
        ("curl -s -u admin:", "hunter22", " example.com"),
        ("mysql -u root -p", "hunter22", " shop"),
        ("数据库密码：", "Abc123456", "，请保密"),
        ("X-Api-Key: ", "abcdef0123456789abcdef", ""),
        *(
            ("", start + "aB3" * 12, "")
            for start in ("ghr_", "glrt-", "rk_live_", "sk-admin-", "ya29.", "xoxo-")
        ),
        ("", "glpat-" + "aB3" * 9 + ".01.120abcdef", ""),
        ("", "LTAI5t" + "aB3" * 6, ""),
        ('"one\\n', "ghp_" + "a1" * 18, '"'),
        ("https://hooks.slack.com/services/", "T0123ABCD/B0123ABCD/" + "aB3" * 8, ""),
        ("client-key-data: ", "LS0tLS1CRUdJTiBSU0EgUFJJ" + "VkFU" * 40, "\n"),
        ('"SessionToken": "', "aB3/" * 200, '"'),
        ("AWS_SESSION_TOKEN=", "aB3/" * 200, "\n"),
        ("aws_secret_access_key     = ", "aB3/" * 10, ""),
        ("Uid=sa;Pwd=", "Hunter22", ";Database=shop"),
        ("AccountKey=", "aB3" * 28 + "==", ";EndpointSuffix=core"),
        ("  password: ", "correcthorse", "\n"),
        ("  password: ", "123456", "\r\n"),
        ('{"password": "', "correcthorse", '"}'),
        ('{"password": "', "Password1", '"}'),
        ('{"password": "', '(ab\\"c4d', '"}'),
        ("  DB_PASS: ", "123456", "\n"),
        ("GITEA_TOKEN=", "abcdefghij", ""),
        ("DB_PASS=", "ab&cd.e1", "\n"),
        ('{"token": "', "0a1b" * 10, '"}'),
        ("/api?token=", "0a1b" * 8, "&page=2"),
        ("ENCRYPTION_KEY=", "0a1b" * 8, ""),
        ("Cookie: a=b; sessionid=", "0a1b" * 8, "; Path=/"),
        ("<password>", "hunter", "</password>"),
        ("- name: DB_PASSWORD\n  value: ", "hunter", "\n"),
        ('{"name":"DB_PASSWORD","value":"', "hunter", '"}'),
        ("CREATE USER a IDENTIFIED BY '", "hunter", "';"),
        ("redis-cli -h db -a ", "hunter", " ping"),
        ("postgres://a@b.com:", "pa,ss?w0rd", "@db/shop"),
        ("https://", "0a1b" * 10, "@example.com/a.git"),
        ("{'Authorization': 'Basic ", "dXNlcjpodW50ZXIyMg==", "'}"),
        ('{"密码": "', "Abc123456", '"}'),
        ("<b>Password</b>: <code>", "Hunter22", "</code>"),
        ("password：", "Abc123456", "。"),
        ("DB_PASSWORD_PROD=", "correcthorse", "\n"),
        ("DB_PASSWORD_BILLING=", "Zq8vLm2pXw", "\n"),
        ("API_KEY_2=", "Zq8vLm2pXwK7", "\n"),
        ("DB_PASSWORD=", "SuperSecret", "\n"),
        ("DB_PASSWORD=", "Zq8v<Lm2pXw", "\n"),
        ("GITHUB_TOKEN: ", "Zq8vLm2pXw", "\n"),
        ("spring.datasource.password=", "Summer.Time2024", "\n"),
        ("password: ", "Zq8v(Lm2pXw", ""),
        ("password: ", "correct horse battery", "  # prod"),
        ("password: |\n  ", "Zq8vLm2pXw", "\nport: 1"),
        ("config/db.yml:12:  password: ", "correcthorse", ""),
        ("Server=db;User Id=sa;Password=", "correcthorse", ";Database=x"),
        ("SECRET_KEY = b'", "Zq8vLm2pXw", "'"),
        ("define('DB_PASSWORD', '", "correcthorse", "');"),
        ('user.setPassword("', "Zq8vLm2pXw", '");'),
        ("${DB_PASSWORD:-", "Zq8vLm2pXw", "}"),
        ("DSN=app:", "Zq8v@Lm2/pXw", "@tcp(db:3306)/shop"),
        ('<add key="MailPassword" value="', "correcthorse", '"/>'),
        ("<password><![CDATA[", "a<b>c&d", "]]></password>"),
        ('"{:password=>\\"', "c13d2abbb626", '\\"}"'),
        ('{"out": "db:\\n  password: ', "correcthorse", '\\n  port: 1"}'),
        ("把密码改为", "Zq8vLm2pXw", "。"),
        ('{"Env": ["SMTP_PASS=', 'Zq8v\\"Lm2pXw', '"]}'),
        ('<add key="MailPassword" value=\'', 'Zq8v"Lm2pXw', "'/>"),
        # Tables.
        ("user,password\nann,", "correcthorse", "\nbob,\n"),
        ('\ufeffuser,password,note\r\n\r\n"a\nb","', 'a,b""c', '",x\r\n'),
        ("账号表\n用户;登录密码\n张三;", "123456", "\n"),
        ("user\tPasswd\trole\nann\t", "Zq8vLm2pXw", "\tadmin\n"),
        ("     1\tuser,password\n     2\tann,", "correcthorse", "\n"),
        ("@@ -0,0 +1,2 @@\n+password,user\n+", "correcthorse", ",ann\n"),
        ("| Staff | |\n|---|---|\n| user | password |\n| ann | ", "correct\\|horse", " |\n\nMore text"),
        (" id | password | role\n----+----+----\n  1 | ", "Zq8v|Lm2pXw", " | admin\n(1 row)\n"),
        ("USER  NOTE  PASSWORD\nann         ", "Zq8vLm2pXw", "\n"),
        ("| host | db1 |\n| password | ", "Zq8vLm2pXw", " |\n| port | 543210 |"),
        ('{"out": "user,password\\nann,', "Zq8vLm2pXw", '\\n"}'),
        ("INSERT INTO t (a, `password`) VALUES (now(), NULL), ('x,y', '", "it''s me", "');"),
        ('{"out": "user\\tpassword\\nann\\t', "Zq8vLm2pXw", '\\n"}'),
        # Secret files.
        (
            "--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n+MAILER=",
            "abc",
            "\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n+A=b\n",
        ),
        ("--- a/.pgpass\n+++ /dev/null\n@@ -1 +0,0 @@\n-", "db:5432:shop:ann:abc", "\n"),
        ("--- a/.env\n+++ b/.env\n@@ -5 +5 @@ MAILER=", "abc", "\n # a remark\n"),
        ('./api/.env.bak:3:MAILER="', "abc", '"\nsrc/a.py:3:MAILER="abc"'),
    ],
)
def test_secrets_are_masked(before, secret, after):
    assert mask_secrets(before + secret + after) == f"{before}[masked]{after}"


@pytest.mark.parametrize(
    "text",
    [
        "API_KEY = os.environ['API_KEY']",
        "connect(password=password, token=self.token)",
        "PASSWORD=$DB_PASSWORD",
        "MAX_TOKEN=100000",
        '{"next_page_token": "a1b2c3d4e5", "password": "Enter your password", "key": "a1b2c3d4e5"}',
        "password = form.password2\nsecret = user_secret2\nSECRET_KEY: SecretStr",
        'print("PASSWORD: ", value, "!")',
        "if password == other1234:",
        "Failed password for root from 10.1.2.3 port 22",
        "pip install task-scheduler-with-a-long-name-2000",
        "http://localhost:8000/users/@me",
        "https://example.com:8080?email=a@b.com",
        "  password: string\n  password: hashedPassword\n  password: z.string().min(8),\nsecret: my-tls-cert",
        "private_key: Ed25519PrivateKey\nthis.password = password1;",
        "PWD=/home/me/project1\nPRIVATE_KEY=/etc/ssl/key1.pem\nUSE_SECRET=enabled",
        'ENV_AUTH_TOKEN = "SHOP_AUTH_TOKEN"\nEOS_TOKEN = "</s>"\nAPI_KEY="your-api-key"',
        '{"password": "密码长度为6到20位", "newPassword": "Must be at least 8 characters"}',
        "密码是SHA256加密的",
        "tests/auth.py::test_reset_password::test_case1 PASSED\nuse crate::secret::sha256_digest;",
        "test_invalid_password: FAILED\nTestPassword: 12.33s\nTOTAL_PASS=1200 num_pass=123456",
        "/etc/passwd:root:x:0:0:root\nsrc/auth/password:12:def check():",
        '{"@octokit/auth-token": "^6.0.0", "pbkdf2-password": "1.2.1", "render_pass": "shadow"}',
        'RESET_PASSWORD = "auth/resetPassword"\n_SEND_TOKEN = "send_message"\nuser_pass = "%s:%s" % pair',
        "  password: CharField\n  password: *shared\n'password' => 'required|min:8', f(password=password2)",
        "| 密码 | varchar(100) |\n密钥是RSA2048位\nscheme://user:passwd@proxy",
        "mysql -u root -P3306 -p shop",
        "--- PASS: TestLogin123456 (0.00s)",
        "docker://nginx:1.25@sha256:abcdef0123456789",
        "  password: String!\n    password=hashed_pw\nexistingSecret: postgres-creds-v2",
        "require_password: always\n修改密码：2024-01-05\npassword_min_length: 123456",
        'password = request.form["password"]\npassword = sys.argv[1]\n    password = user_input2',
        "password: Mapped[str] = mapped_column(String(128))\npub password: Option<String>,",
        "password: {{ .Values.pw }}\npassword: ${{secrets.PW}}\nPASSWORD=$(cat /run/secret)",
        "const cookie = `access_token=${credential}`",
        "    password: The password to use.\nusage: app --password PASSWORD",
        'fields = ("username", "password1", "password2")\n["user", "password", "email2"]',
        "\tPassword  string\n\tAddr2     string\n",
        'user, password = line.split(":")\nfirst, second1 = pair',
        "   309\t        pass\n   310\t\n   311\t    @abstractmethod\n",
        "| name | type |\n|--|--|\n| password | string |\n| port2 | int32 |",
        json.dumps({"out": "   309\t        pass\n   310\t\n   311\t    @abstractmethod\n"}),
        "MUST_CHANGE_PASSWORD = 1820\n:param passwd: **DEPRECATED** Alias\nredis://[[user]:[password]]@host",
        "suite,pass,fail\nunit,123456,0\n",
        "--- a/.env.example\n+++ b/.env.example\n@@ -1 +1 @@\n+PORT=8080\n",
        "self.key: int = 3\n.env:3:1: warning: a space",
        "session_id=0a1b0a1b0a1b0a1b0a1b0a1b cache_key=0a1b0a1b0a1b0a1b0a1b0a1b",
    ],
)
def test_ordinary_text_is_not(text):
    assert mask_secrets(text) == text


def test_a_masked_key_keeps_its_lines():
    key = (
        "-----BEGIN PRIVATE KEY-----\n"
        + ("QUJD" * 16 + "\n") * 3
        + "-----END PRIVATE KEY-----\n"
        + "ERROR: it failed\n" * 9
    )
    masked = mask_secrets(key)
    assert "QUJD" not in masked and masked.split("\n")[4:] == key.split("\n")[4:]


def test_a_secret_is_found_wherever_it_stands_in_a_long_text():
    for before in range((1 << 20) - 5, (1 << 20) + 1):
        assert mask_secrets("字" * before + "password=hunter22").endswith("字password=[masked]")


LONG_SECRETS = {
    "table": "user,password\n" + "安,hunter22\n" * 3000,
    "table with a gap": "user,password\nann,hunter22\n" + ",\n" * 9000 + "bob,hunter22\n",
    "insert": "INSERT INTO users (name, password) VALUES\n" + "('安', 'hunter22'),\n" * 3000,
    "patch": "--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n" + "+# 注\n" * 6000 + "+MAILER=hunter22\n",
    "block": "password: |\n" + "  hunter22\n" * 3000,
    "key": "-----BEGIN PRIVATE KEY-----\n" + ("hunter22" * 8 + "\n") * 20 + "-----END PRIVATE KEY-----\n",
    "pair": "- name: DB_PASSWORD\n  value: hunter22\n\n" * 500,
}


@pytest.mark.parametrize("name", LONG_SECRETS)
@pytest.mark.parametrize("lines_before", [0, 540, 570, 1100])
def test_a_secret_may_reach_past_the_window_that_it_starts_in(monkeypatch, name, lines_before):
    text = "没事\n" * lines_before + "\n" + LONG_SECRETS[name] + "\nall done\n" * 900
    in_one_window = mask_secrets(text)
    monkeypatch.setattr(secrets, "_WINDOW", 4000)
    monkeypatch.setattr(secrets, "_MARGIN", 3000)
    assert mask_secrets(text) == in_one_window
    assert "hunter22" not in in_one_window


def test_how_lines_end_changes_no_mask():
    for text in LONG_SECRETS.values():
        assert mask_secrets(text.replace("\n", "\r\n")).replace("\r", "") == mask_secrets(text)


@pytest.mark.parametrize(
    "syntax",
    ["DB_PASSWORD={}\n", "  password: {}\n", "password = {}\n", "a=1 password={} b=2", "a\tpwd\n1\t{}\n"],
)
def test_random_passwords_are_hardly_ever_shown(syntax):
    rng = random.Random(0)
    characters = string.ascii_letters + string.digits + string.punctuation
    passwords = ["".join(rng.choices(characters, k=14)) for _ in range(1000)]
    shown = [password for password in passwords if password[5:10] in mask_secrets(syntax.format(password))]
    assert len(shown) / len(passwords) < 0.01


@pytest.mark.parametrize("start", ["a password=a1;", "insert into a(password) values (", "a,password\n1,"])
@pytest.mark.parametrize("filler", ["x", " ", "(", "password="])
def test_long_runs_keep_their_lines(start, filler):
    text = start + filler * 5000
    assert mask_secrets(text).count("\n") == text.count("\n")


PIECES = [
    "password",
    "token",
    "API_KEY",
    "=",
    ": ",
    '"',
    "'",
    "\\",
    "\n",
    " ",
    "hunter22",
    "密码",
    "a://b:",
    "@",
    ",",
    "|",
    "\t",
    "a,password\n",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@given(st.dictionaries(TEXTS, TEXTS | st.just(12345678), max_size=4))
def test_masked_json_is_still_json_on_the_same_lines(value):
    text = json.dumps(value, indent=1, ensure_ascii=False)
    assert isinstance(json.loads(masked := mask_secrets(text)), dict)
    assert masked.count("\n") == text.count("\n")
