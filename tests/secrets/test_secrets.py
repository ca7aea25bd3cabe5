import base64
import random
import string
import sys
import uuid
from datetime import date

import pytest

from bmad_plus.secrets import secrets
from support import cli, data, note, read, tree

SECRETS = {
    "GitHub token": "ghp_" + "aB3" * 12,
    "AWS access key": "AKIA" + "Q7" * 8,
    "private key": "-----BEGIN RSA " + "PRIVATE KEY-----\n" + "MIIEow" * 9,
    "password in a URL": "postgres://app:" + "hunter2hunter@db.example/app",
    "password or key": "api_key = " + "k9Zp" * 5,
}


@pytest.mark.parametrize("kind, secret", SECRETS.items())
def test_secrets_are_refused_on_the_way_in_and_masked_on_the_way_out(installed, kind, secret, tmp_path):
    value, before = secret[-24:-16], tree()
    for command in (
        ["memory", "add", "lesson", "T", "--body"],
        ["memory", "handoff", "t", "--next"],
        ["mem", "write", "--agent", "a", "--task"],
    ):
        error = cli(*command, secret, code=1).err
        assert kind in error
        assert value not in error
        assert tree() == before
    cli("memory", "add", "lesson", "Login", "--body", secret, "--allow-secret")
    note("patterns.md", f"- 2031-01-01 Login with {secret}\n- 2031-01-02 Other\n")
    assert kind in cli("memory", "promote", "— Login", "-y", code=1).err
    for command in (
        ["memory", "brief"],
        ["mem", "recall", "login"],
        ["memory", "list"],
        ["memory", "status"],
        ["memory", "export"],
    ):
        assert value not in cli(*command, "--json").out
    assert value not in read(f"bmad-brain-export-{date.today()}.md")
    assert not any(value.encode() in content for content in tree(tmp_path / "cache").values())


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "Set GITHUB_TOKEN and password=$DB_PASSWORD; token: see the vault",
        "postgres://user:password@localhost/db and https://example.com:8080/a@b",
        "token = oauth2_access_token, token: OAuth2AccessToken, Secret: k8s-tls-cert-prod, ghp_" + "x" * 36,
        "http://localhost:3000?email=a@b.example docker://node:20@sha256:abc",
        "task-management-and-risk-review-checklist, sk-learn",
    ],
)
def test_ordinary_text_raises_no_alarm(memory, text):
    assert text in data("memory", "add", "lesson", "Title", "--body", text)["entry"]["text"]


@pytest.mark.parametrize("label", ["password: ", "DB_PASS=", "PASSWORD   = ", "**Password**: `"])
@pytest.mark.parametrize("value", ["Tr0ub4dor" + "$3xyz", "Summer" + ".2024.xyz", "my_S3cret" + "_pass99"])
def test_a_labelled_password_is_masked_whole(label, value):
    assert secrets.mask(f"{label}{value} end") == f"{label}[masked password or key] end"


LABELLED = [
    "API_KEY={}",
    "export DB_PASSWORD_STAGING='{}'",
    "PGPASSWORD={} psql",
    "SIGNING_KEY_2={}",
    "MAILER_PASS={}",
    "CI_PAT={}",
    "ENV APP_TOKEN {}",
    "client_secret: {}",
    "token: >-\n  {}",
    "- name: API_KEY\n  value: {}",
    '{{"apiKey":"{}","region":"eu"}}',
    '{{\\"token\\": \\"{}\\"}}',
    'webhook-secret = "{}"',
    'apiToken := "{}"',
    'var token string = "{}"',
    'const apiKey: string = "{}";',
    "'password' => '{}',",
    "$config['secret'] = '{}';",
    "define('AUTH_KEY', '{}');",
    'client.setApiKey("{}")',
    "<password>{}</password>",
    "Server=db;Pwd={};Database=shop",
    "https://example.com/v1?key={}&page=2",
    "X-Api-Key: {}",
    "Authorization: Bearer {}",
    "Authorization: {}",
    "deploy --token {} --force",
    "deploy --api-key={}",
    "curl -u deploy:{} example.com",
    "mysql -u root -p{}",
    "redis-cli -a {}",
    "Mot de passe\u202f: {}",
    "Mot de passe de la base : {}",
    "Clé API : « {} »",
    "Cle\u0301 secrète : {}",
    "Jeton d’accès : {}",
    "**API key:** {}",
    "- **Token** (staging): `{}`",
    "İ: the password is {}.",
    "API key:\n```\n{}\n```",
    "| `API_KEY` | `{}` |",
    "|secret|{}|prod|",
    "| Service | API key |\n|---|---|\n| Mail | {} |",
]
ALPHABETS = {
    "hex": "0123456789abcdef",
    "base62": string.ascii_letters + string.digits,
    "base64": string.ascii_letters + string.digits + "+/",
    "base64url": string.ascii_letters + string.digits + "-_",
    "base32": string.ascii_uppercase + "234567",
    "base36": string.ascii_lowercase + string.digits,
    "letters": string.ascii_letters,
    "lower case": string.ascii_lowercase,
}


@pytest.mark.parametrize("form", LABELLED)
@pytest.mark.parametrize(
    "key",
    ["r4Vn" + "8QwZ2kTb6YhM", str(uuid.UUID(int=7**45)), base64.b64encode(bytes(range(7, 200))).decode()],
    ids=["short", "uuid", "long"],
)
def test_a_key_is_masked_whole_after_any_usual_label(form, key):
    text = form.format(key)
    assert [text[found.start : found.end] for found in secrets.find(text)] == [key]


@pytest.mark.parametrize("alphabet", ALPHABETS)
@pytest.mark.parametrize("length", [16, 24, 40, 64])
def test_under_one_random_key_in_a_hundred_is_missed(alphabet, length):
    chance = random.Random(length)
    texts = [form.format("".join(chance.choices(ALPHABETS[alphabet], k=length))) for form in LABELLED * 20]
    missed = [text for text in texts if not secrets.find(text)]
    assert len(missed) < len(texts) / 100


@pytest.mark.parametrize("value", ["q8(Wz" + "]4;Lm!2Rt", "hunter2" + "hunter", "Autumn" + "2031!"])
def test_a_password_may_hold_words_and_punctuation(value):
    assert secrets.mask(f"password: {value} end") == "password: [masked password or key] end"


CHOSEN = (
    "Tr0ub4d&r hunter2 swordfish Sunshine 482193 p@ss! password123 summer-2031 été2031 lune-verte".split()
)
CHOSEN += ["correct-horse-battery-staple", "CorrectHorseBatteryStaple", "correct horse battery staple"]


@pytest.mark.parametrize(
    "form",
    [
        "password: {}",
        "- **Password** (staging): `{}`",
        "DB_PASSWORD_PROD='{}'",
        '{{"user": "ann", "password": "{}"}}',
        "user: ann\npass: {}\nhost: db",
        "Password for the test server: {}\r\n",
        "Mot de passe\u202f: « {} »",
        "Passwort: {}",
        "Contraseña: {}",
        "Пароль: {}",
        "密码：{}",
        'JWT_SECRET="{}"',
        'The password is "{}".',
        "deploy --password '{}' --force",
    ],
)
def test_a_short_or_wordy_password_is_found_after_a_clear_label(form):
    for value in CHOSEN:
        assert secrets.mask(form.format(value)) == form.format("[masked password or key]")


@pytest.mark.parametrize(
    "text",
    [
        "The password is hunter2, they said.",
        "Log in with password Tr0ub4d&r first.",
        "PGPASSWORD=swordfish psql shop",
        "PIN: 4821",
        "secret: hunter2",
        "password: swordfish for staging",
        "password: Secret!",
        "password: super-secret-sauce",
        "password: blue.river.stone",
        "password:\n  hunter2",
        'passphrase: "my dog has fleas"',
        "mysql -u root -pswordfish shop",
        "sshpass -p hunter2 ssh db",
        "curl -u ann:hunter2 example.com",
        "<password>swordfish</password>",
        "| User | Password |\n|---|---|\n| ann | swordfish |",
        "| Password | hunter2 |",
    ],
)
def test_a_short_password_is_found_in_sentences_commands_and_tables(text):
    assert len(secrets.find(text)) == 1


PROSE = """\
password: required
Password: see the vault
Password: stored in 1Password
Password: at least 12 characters
Password: 8-64 characters
Password: minimum twelve characters, mixed case
Password: auto-generated
Password: bcrypt
Password: TBD
Password: N/A
password: REDACTED
password: ********
password: <yours>
password: str
password: Optional[str] = None
password: z.string().min(8)
password: SecretStr
password: !vault |
password = request.form.password
connect(user=user, password=new_value)
if password == confirmation:
PASSWORD_MIN_LENGTH=1024
password_hash: argon
Forgot password: broken
Reset password: users receive a link by mail
"password": "Password is required"
The password is wrong.
The password is case-sensitive.
The password is out-of-date.
Use the --password flag.
Use --password when the prompt fails.
Password reset: works
password reset/change flow
Password (optional) and e-mail
Password: ask Maria
Mot de passe : obligatoire
Mot de passe : voir le coffre
Passwort: siehe Tresor
密码：请联系管理员
First pass: cleanup
Pin: react18
PWD=/srv/shop
proxy_pass http://localhost:8000;
API key: Stripe
password: PGPASSWORD
password login+signup flow
Wrong password: HTTP401
max_tokens=4096
token: identifier
mysql -u root -p shop
docker run mongo -p 27017:27017
docker run --user node:node app
| Password | Role |
| Field | Password |\\n|---|---|\\n| ann | yes |
"""


@pytest.mark.parametrize("text", PROSE.splitlines())
def test_what_is_said_about_a_password_passes(text):
    assert secrets.find(text.replace("\\n", "\n")) == []


@pytest.mark.parametrize("label", ["Password: ", "secret: ", "API_KEY=", "--token ", "| Key | "])
@pytest.mark.parametrize(
    "name",
    """
    PBKDF2-HMAC-SHA512 PBKDF2WithHmacSHA256 Argon2id-v19 ChaCha20-Poly1305 AES-256-GCM SCRAM-SHA-256
    TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 ecdsa-sha2-nistp256 NIST-SP-800-63B CVE-2031-40417 RFC-7519-JWT
    ingress-cert-2031 db-creds-7f9c8b5d4 prod/payments/stripe-v2 projects/shop-42/secrets/mail/versions/3
    arn:aws:secretsmanager:eu-west-3:123456789012:secret:mail-Zx81Qp op://team/mail2/password
    /run/secrets/db_password2 ~/.ssh/id_ed25519 C:\\keys\\shop2031.pem config/keys/2031-signing.pem
    ${DB_PASSWORD_2} $S3_SECRET_KEY %API_KEY_2% process.env.S3_SECRET_KEY settings.oauth2ClientSecret
    software_version urlsafe_b64encode
    os.environ["KEY_2"] b64decode(raw) getAccessTokenFromCache internationalization 2031-01-02T10:00:00Z
    """.split(),
)
def test_a_name_passes_after_any_label(label, name):
    assert secrets.find(label + name) == []


@pytest.mark.parametrize(
    "text",
    [
        "Fixed the token: " + "4be71c09d3" * 4,
        "Token refresh, commit " + "4be71c09d3" * 4,
        "The secret leaked in " + "4be71c09d3" * 4,
        "Auth rewrite: " + "4be71c09d3" * 4,
        "Expired token: 4be71c09d3",
        "cache key: " + "4be71c09d3" * 4,
        f"Idempotency-Key: {uuid.UUID(int=7**45)}",
        f"KMS_KEY_ID={uuid.UUID(int=7**45)}",
        "Ours open with -----BEGIN EC " + "PRIVATE KEY----- and have no passphrase",
        "See the [API key guide](https://example.com/kb/Zx81QpLm42VbTr90)",
        "amqp://guest:guest@localhost",
        "docker run --user 1000:1000 -p 8080:80 mysql",
        "| Key | Commit |\n|---|---|\n| retries | " + "4be71c09d3" * 4 + " |",
    ],
)
def test_what_only_resembles_a_secret_passes(text):
    assert secrets.find(text) == []


def test_masked_text_raises_no_alarm():
    text = "\n\n".join(form.format("r4Vn" + "8QwZ2kTb6YhM") for form in LABELLED)
    assert secrets.find(secrets.mask(text)) == []


def calls_to_search(text):
    calls = []
    secrets.find(text)  # compiling is not counted
    sys.setprofile(lambda *_: calls.append(None))
    try:
        secrets.find(text)
    finally:
        sys.setprofile(None)
    return len(calls)


@pytest.mark.parametrize("unit", ["key=", "password: a1-", "token=r4Vn8QwZ2k", "| key |\n|---|\n"])
def test_twice_the_labels_take_twice_the_work(unit):
    assert calls_to_search(unit * 400) < 2.3 * calls_to_search(unit * 200)


@pytest.mark.parametrize(
    "text, is_secret",
    [("token: xk29qz", True), ("secret: 7GK2PQ", True), ("token: UUIDv4", False), ("token: ES256K", False)],
)
def test_a_short_mix_of_letters_and_digits_after_a_clear_label(text, is_secret):
    assert (secrets.mask(text) != text) == is_secret
