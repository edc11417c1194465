import ast
import json
import random
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

import pytest

from ragwhy import Row
from ragwhy.core.secrets import public, redact, remember, remember_literal
from ragwhy.core.text import clip
from ragwhy.core.tracing import Step
from tests.support import ROOT

KEY = "Zx81kQ72mPa0"
PLACES = [
    "POST https://host/v1/models:generate?key={}&alt=sse failed",
    "https://host/a?x=1&api-key={}",
    "https://host/blob?sv=2&sig={}",
    "Authorization: Bearer {}",
    "authorization: Token {}",
    "Authorization: {}",
    "Authorization: Custom {}",
    "Authorization: AWS4-HMAC-SHA256 Credential=a/b, SignedHeaders=host;date, Signature={}",
    "next=%2Fask%3Fkey%3D{}",
    "Incorrect API key provided: {}.",
    "password=p@ss(w0rd){}",
    "x-api-key: {}, retrying",
    "Ocp-Apim-Subscription-Key={}",
    '{{"api-key": "{}", "model": "m"}}',
    "{{'X-Goog-Api-Key': '{}'}}",
    "[(b'x-api-key', b'{}')]",
    "Cookie: theme=dark; sid={}",
    "postgresql://app:{}@db:5432/rag",
    "redis://:p@ss{}@cache",
    "mongodb://app:a/{}@db",
    "Server=db;Uid=app;Pwd={};",
    "host=db password={} user=app",
    '+OPENAI_API_KEY = "{}"',
    "-COHERE_KEY: str = '{}'",
    'os.environ["HF_TOKEN"] = "{}"',
    'token = os.getenv("RAG_TOKEN", "{}")',
    'Client(apiKey=SecretStr("{}"))',
    "export DB_PASS={}",
    "  client_secret: {}",
    "run --api-key {} --fast",
    "Invalid API key: {}",
    'PASSWORD = "two words {}"',
    'Elasticsearch(url, basic_auth=("elastic", "{}"))',
    "requests.get(url, auth=HTTPBasicAuth(user, '{}'))",
    "curl -s -u admin:{} https://host",
    "curl --user 'admin:{}' https://host",
    "Command '['curl', '-u', 'admin:{}']' failed",
    "https://hooks.slack.com/services/T01/B02/{}",
    "https://discord.com/api/webhooks/1234/{}",
    "https://chat.example/hooks/{0}{0}",
    "| Password | {} |",
    "| **API key** | `{}` |",
    "**Password:** {} (change it)",
    "The admin password is {}.",
    "<password>{}</password>",
    "--sut-token {} --sut-header",
]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("written", [str, repr, json.dumps])
def test_a_credential_is_masked_in_any_quoting(place, written):
    masked = redact(written(place.format(KEY)))
    assert KEY not in masked and "***" in masked
    assert redact(masked) == masked


@pytest.mark.parametrize(
    "key",
    [
        *(prefix + KEY * 3 for prefix in ("AIza", "sk-", "sk-ant-", "ghp_", "github_pat_", "hf_", "xoxb-", "gsk_")),
        "AKIA" + "A1" * 8,
        f"eyJ{KEY}.eyJ{KEY}.{KEY}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{KEY}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_a_key_is_known_by_its_shape(key):
    assert redact(f"rejected {key} today") == "rejected *** today"


def test_only_the_value_goes():
    assert redact("GET /a?key=word&q=1 with Basic dXNlcjpwYXNz") == "GET /a?key=***&q=1 with Basic ***"
    assert redact("db:\n  password: swordfish\n  port: 1") == "db:\n  password: ***\n  port: 1"


@pytest.mark.parametrize(
    "text",
    [
        "Forgot your password: click the link. The key: be brief.",
        "Bearer instruments are not in the Basic subscription.",
        "Authorization: required for guests",
        "duplicate key: doc-17",
        '{"key": "billing/refunds.md#3", "max_tokens": 4096}',
        "Unexpected token: < at line 1",
        "task-management-guide.md, hf_hub_download, 3f2b8c1e-9a7d-4e55-b1c0-2d6f8a9e7c31",
        "https://host:8000/users/@me?sort_key=created_2024&code=404",
        'id_key = "doc_id2"; pad_token = "<pad>"; primaryKey=row17',
        'api_key = os.environ["RAG_KEY"]',
        "Client(api_key=api_key, token=settings.token)",
        "sorted(rows, key=lambda row: row.id)",
        "api_key=env:RAG_KEY X-Api-Key=${RAG_KEY}",
        "Check --sut-token or --sut-header.",
        "Your password is case-sensitive. Password: 12 characters or more. The token is valid for 30 days.",
        "| Name | Type |\n| --- | --- |\n| api_key | string |\n| password | At least 8 characters |\n| token | 4096 |",
        "| Key | Tokens |\n| --- | --- |\n| PROJ-1234 | 120000 |",
        'curl -H "Authorization: Bearer YOUR_API_KEY" -u user:$PASSWORD; api_key="<your key>"',
        "docker run -u 1000:1000 app; git clone ssh://git@host/app; sk-learn-pipelines-guide",
        "A key file starts with -----BEGIN PRIVATE KEY----- and must be kept safe.",
        "https://docs.example/webhooks/3f2b8c1e-9a7d-4e55-b1c0-2d6f8a9e7c31",
        f"{sha256().hexdigest()}\n{sha256().hexdigest().upper()}",
    ],
)
def test_prose_ids_and_code_stay(text):
    assert redact(text) == text


def test_the_environment_gives_secrets_but_not_field_names(monkeypatch):
    monkeypatch.setenv("RAG_KEY", KEY)
    monkeypatch.setenv("SORT_KEY", "created_at")
    assert redact(f"{KEY} created_at") == "*** created_at"


def test_settings_lose_only_their_credentials():
    plain = dict.fromkeys(("id_key", "sort_key", "primaryKey", "cache_key", "max_token", "pad_token"), "doc_2024")
    plain |= {"label_key": "topic", "max_tokens": 5, "api_key": "env:RAG_KEY"}
    secret = {"openai_key": KEY, "android_key": KEY, "password": 1234, "token": "word", "headers": {"X": "y"}}
    assert public({"a": [plain | secret]}) == {"a": [plain | dict.fromkeys(secret, "***")]}


def test_long_hostile_text_is_read_once():
    """Quadratic work on any of these would never end."""
    pieces = ["a", "key=", "key:'", "\\", " ", "://", "eyJ-", "a.", "&a", "bearer ", "cookie:a", "('", "key=a&", "_key"]
    pieces += [
        "key|",
        "key,\n",
        "hook/",
        "curl -u",
        "auth=(",
        "-----BEGIN PRIVATE KEY-----",
        "aB1" * 4 + "\n",
        "sk-",
        "@",
    ]
    pieces += [" secret: |\n", "secret=\n", 'secret=(\n"', "name: key\n value: ", "machine a login key ", "ENV key \n"]
    draw = random.Random(0)
    for text in [*(piece * 20_000 for piece in pieces), "".join(draw.choices(pieces, k=50_000))]:
        assert redact(f"{text}=\n?key={KEY}").endswith("***")


def test_a_key_that_enters_the_environment_later_is_masked_too(monkeypatch):
    assert redact("it said q7w8e9r0t1") == "it said q7w8e9r0t1"
    monkeypatch.setenv("LATE_API_KEY", "q7w8e9r0t1")
    assert redact("it said q7w8e9r0t1") == "it said ***"


@pytest.mark.parametrize(
    "table",
    [
        "| User | Password | Note |\n| --- | --- | --- |\n| ann | {} | first |",
        "user,password,note\nann,{},first",
        "User\tPassword\tNote\n\nann\t{}\tfirst",
    ],
)
def test_a_column_of_passwords_is_masked(table):
    assert public(table.format(KEY)) == table.format("***")


@pytest.mark.parametrize("line", ["{}", "+{}", "-    {}", '    "{}\\n"'])
@pytest.mark.parametrize("part", [slice(None), slice(3), slice(2, 3), slice(2, 6), slice(-4, None), slice(-2, None)])
def test_any_part_of_a_private_key_is_masked(line, part):
    body = b64encode(random.Random(0).randbytes(1_000)).decode()
    middle = [body[start : start + 64] for start in range(0, len(body), 64)]
    lines = ["-----BEGIN PRIVATE KEY-----", *middle, "-----END PRIVATE KEY-----"]
    masked = public("\n".join(map(line.format, lines[part])))
    assert not [each for each in middle if each[2:14] in masked]
    assert public(masked) == masked


def test_our_own_messages_stay():
    texts = {
        node.value
        for path in (ROOT / "src").rglob("*.py")
        if path.name not in ("credentials.py", "secrets.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    assert len(texts) > 1_000 and not [text for text in texts if redact(text) != text]


def test_every_dotenv_file_gives_its_secrets_and_keeps_its_settings(monkeypatch):
    Path("app").mkdir()
    Path(".env").write_text(f"DATABASE_URL=postgres://app:p%40{KEY[::-1]}@db/rag\nDB_PASSWORD=postgres\n")
    Path("app/.env.local").write_text(f"export QUILL='{KEY * 2}'\nMODEL=quill-2024-latest\n")
    Path("app/.env.example").write_text("API_KEY=an-example-1\n")
    monkeypatch.chdir("app")
    assert public(f"p@{KEY[::-1]} {KEY * 2} postgres") == "*** *** postgres"
    assert redact("quill-2024-latest an-example-1 postgres") == "quill-2024-latest an-example-1 ***"


def test_a_remembered_secret_is_masked_in_any_spelling_and_a_literal_only_in_errors():
    secret = remember('a/b "c"&d')
    remember("pin4")
    remember_literal("X-Team", "blue-harbour")
    remember_literal("X-Trace", KEY)
    assert public([secret, json.dumps(secret), quote(secret, safe=""), KEY]) == ["***", '"***"', "***", "***"]
    assert (public("pin4 blue-harbour"), redact("pin4 blue-harbour")) == ("pin4 blue-harbour", "*** ***")


def test_a_struct_keeps_its_ids_kinds_and_keys():
    remember("command")
    row = Row("q", answer=f"token={KEY}", relevant_ids={"reset-password": 1}, inputs={"auth": ("ann", "swordfish")})
    assert public(row) == Row("q", answer="token=***", relevant_ids={"reset-password": 1}, inputs={"auth": "***"})
    assert row.answer == f"token={KEY}"
    step = Step("run", "command", 0, content={"command": [("X-Api-Key", KEY)]})
    assert public(step) == Step("run", "command", 0, content={"command": [("X-Api-Key", "***")]})


def test_text_is_masked_before_it_is_clipped():
    assert clip(f"it said {remember(KEY)} and more", 16) == "it said *** and…"


def test_every_secret_to_the_right_of_its_name_is_masked():
    assert public("password\thunter25\thunter26\trotated\tv1.2.3a") == "password\t***\t***\trotated\tv1.2.3a"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("secret", [KEY, "swordfish"])
@pytest.mark.parametrize(
    "layout",
    [
        '"password":\n  "@",\n"user":\n  "app"',
        '   "password":\n-    "@",\n+    "@",\n   "user": "app"',
        'password = (\n    "@"\n    "@")\nuser = "app"',
        "api_key = \\\n    '@'  # rotated",
        "db:\n  password: |\n    @\n\n    @\n  user: app",
        "+api_key: >- # rotated\n+  @\n+user: app",
        "- name: DB_PASSWORD\n  value: @\n- name: DB_USER\n  value: app",
        '+  - name: "API_KEY"\n+    value: "@"',
        "- name: API_KEY\n  value: |\n    @\n- name: USER",
        ' - name: API_KEY\n-  value: "@"\n+  value: @',
        '{"name": "API_KEY", "value": "@"}',
        "FROM python\nENV API_KEY @\nENV MODE fast",
        '+ENV  DB_PASSWORD\t"@"',
        "machine h login u password @",
        "machine h\n  login u\n  password @\ndefault login u password @",
        "RUN echo machine example.com login u password @ > .netrc",
    ],
)
def test_a_value_apart_from_its_name_is_masked_and_the_lines_stay(layout, secret, newline):
    layout = layout.replace("\n", newline)
    masked = layout.replace("@", "***")
    assert public(layout.replace("@", secret)) == public(masked) == masked


def test_a_bare_value_below_its_name_is_masked_if_it_reads_as_a_secret():
    assert public(f"password:\n  {KEY}\nuser: app") == "password:\n  ***\nuser: app"


@pytest.mark.parametrize(
    "text",
    [
        "Reset your password\nOpen the settings",
        'To reset your password:\n"Open the settings"',
        "Forgot your password:\nSettings\n",
        "password:\n  min_length: 12\n  rotate: true",
        '"password":\n  "min_length": 12',
        "secrets:\n- database1\n",
        "If you lose your password:\nhelp@example.com",
        "API_KEY=\nMODEL=gpt4o\n",
        'class Credentials:\n    """What a user logs in with."""',
        "if not api_key:\n    return\n",
        "password = (\n    read_password()\n)",
        "key: |\n  The main point of the text.",
        "- name: API_KEY\n  valueFrom:\n    secretKeyRef:\n      name: app",
        "- name: MAX_TOKENS\n  value: 512",
        "Keep it secret\nvalue: high",
        "ENV API_KEY $API_KEY",
        "Set the ENV key first.",
        "Go to the machine and login with password authentication.",
        "The default login and password are printed on the box.",
    ],
)
def test_what_only_follows_a_secret_name_stays(text):
    assert public(text) == text
