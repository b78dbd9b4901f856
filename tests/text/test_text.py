import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxmode.text.decoding import decode, visible
from ctxmode.text.masking import mask_secrets
from ctxmode.text.tokens import count_tokens, count_within, fitting_length

CHINESE = "订单,状态\n1001,运费由买家承担\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gbk"]
)
def test_files_as_people_save_them(encoding):
    assert decode(CHINESE.encode(encoding))[0] == CHINESE


def test_a_late_or_stray_byte_does_not_garble_the_rest():
    late = "plain line\n" * 50_000 + "错误：连接数据库超时\n"
    assert decode(late.encode("gbk"))[0] == late
    assert decode(CHINESE.encode() + b"\xff")[0] == CHINESE + "\ufffd"


def test_binary_is_not_taken_for_text():
    assert decode(bytes(range(256)) * 40) == ("", "binary")


def test_only_what_a_terminal_showed_is_visible():
    assert visible("\x1b[31mred\x1b[0m\r\n10%\r100%\nend") == "red\n100%\nend"
    assert visible("one\rtwo\r") == "one\ntwo\n"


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


@given(st.text(st.characters(), max_size=200), st.integers(0, 60))
def test_counting_agrees_with_itself(text, budget):
    tokens = count_tokens(text)
    assert count_within(text, budget) == (tokens if tokens <= budget else None)
    assert count_tokens(text[: fitting_length(text, budget)]) <= budget
