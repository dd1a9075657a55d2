import json
import os
from urllib.parse import quote, quote_plus

import pytest

from agent_cockpit.core.text import secrets
from agent_cockpit.core.text.credentials import is_credential_name
from agent_cockpit.core.text.secrets import (
    keep_header_secret,
    keep_url_secrets,
    markers_for,
    markers_in,
    without_any_credentials,
    without_secrets,
)

KEY = "sk-live-9f8e7d6c5b4a3210"


@pytest.fixture(autouse=True)
def nothing_given(monkeypatch):
    monkeypatch.setattr(secrets, "_known", secrets._Known())


@pytest.mark.parametrize(
    "name",
    """API_KEY2 apiKeyProd TOKEN2 PGPASSWORD OPENAI_APIKEY API_KEYS SECRET_KEY_BASE DB_PASS
    MYSQL_PWD GITHUB_PAT Authorization Cookie x-api-key X-Amz-Signature access_token key""".split(),  # noqa: SIM905
)
def test_these_names_hold_credentials(name):
    assert is_credential_name(name)


@pytest.mark.parametrize(
    "name",
    """MAX_TOKENS maxOutputTokens TOKENIZERS_PARALLELISM KEYBOARD KEY_FILE TOKEN_URL SSH_AUTH_SOCK
    AUTH0_CLIENT_ID COOKIE_SAMESITE TOKEN_ISSUER
    GIT_AUTHOR_NAME PWD OLDPWD PATH MONKEY PUBLIC_KEY X-Env Idempotency-Key agent""".split(),  # noqa: SIM905
)
def test_these_names_hold_settings(name):
    assert not is_credential_name(name)


@pytest.mark.parametrize("value", ["keys/site.pem", "~/.ssh/id_ed25519", os.getcwd(), "true"])  # noqa: PTH109
def test_a_path_or_a_switch_is_no_secret_whatever_its_name(monkeypatch, value):
    monkeypatch.setenv("SSH_KEY", value)
    assert without_secrets(f"SSH_KEY={value}") == f"SSH_KEY={value}"


@pytest.mark.parametrize("word", ["postgres", "password", "production", "not-needed", "root"])
def test_an_ordinary_word_is_hidden_only_where_it_stands_as_a_credential(monkeypatch, word):
    monkeypatch.setenv("DATABASE_URL", f"postgresql://app:{word}@localhost/app")
    monkeypatch.setenv("ADMIN_SECRET", word)
    prose = f"Basic {word}, f({word}={word})\nimage: {word}:16\nADMIN_SECRET={word}_2\nhttp://{word}:80/{word}"
    assert without_secrets(prose) == prose
    assert without_secrets(f"db://{word}:{word}@db") == f"db://{word}:[ADMIN_SECRET]@db"
    assert without_secrets(f"ADMIN_SECRET={word}\n") == "ADMIN_SECRET=[ADMIN_SECRET]\n"
    assert without_secrets(f'"ADMIN_SECRET": "{word}"') == '"ADMIN_SECRET": "[ADMIN_SECRET]"'


@pytest.mark.parametrize(
    "key",
    [
        KEY,
        "very-secret",
        'hunter2hunter"x',
        'it\'s "bäd" 4\\/',
        "--BEGIN--\nMIIEvQIBADANBgkq\n--END--",
    ],
)
@pytest.mark.parametrize("spell", [str, json.dumps, repr, quote, quote_plus])
def test_a_real_key_is_hidden_however_it_is_spelled(monkeypatch, key, spell):
    monkeypatch.setenv("API_KEY2", key)
    assert without_secrets(spell(f"a{key}z")).strip("'\"") == "a[API_KEY2]z"


def test_each_line_of_a_key_and_each_key_of_a_list_is_hidden(monkeypatch):
    monkeypatch.setenv("PRIVATE_KEY", "--BEGIN--\nMIIEvQIBADANBgkq\n--END--")
    monkeypatch.setenv("API_KEYS", f"{KEY}, sk-other-0123456789")
    assert without_secrets(f"2: MIIEvQIBADANBgkq {KEY}") == "2: [PRIVATE_KEY] [API_KEYS]"


def test_a_key_that_holds_another_is_hidden_whole(monkeypatch):
    monkeypatch.setenv("A_KEY", KEY)
    monkeypatch.setenv("B_KEY", f"{KEY}-and-more")
    assert without_secrets(f"{KEY}-and-more") == "[B_KEY]"


def test_only_the_credentials_among_headers_and_parameters_are_kept():
    keep_header_secret("X-Env", "production-eu-1")
    keep_header_secret("Authorization", f"Bearer {KEY}")
    keep_url_secrets("http://localhost/?agent=assistant-0001&api_key=abc123def456")
    said = f"production-eu-1 assistant-0001 {KEY} abc123def456"
    assert without_secrets(said) == "production-eu-1 assistant-0001 [hidden] [hidden]"


def test_an_error_hides_the_credentials_of_any_url():
    said = without_any_credentials("GET http://me:pw@host/v1?agent=a&key=abc failed")
    assert said == "GET http://me:[hidden]@host/v1?agent=a&key=[hidden] failed"


def test_markers_can_be_foreseen_and_found(monkeypatch):
    monkeypatch.setenv("MY_API_KEY", KEY)
    assert markers_for(f"use {KEY}") == markers_in("use [MY_API_KEY], [TODO]") == ["[MY_API_KEY]"]
    assert markers_for("use [MY_API_KEY]") == markers_in(f"use {KEY}") == []


def test_the_environment_is_read_again_only_when_it_changes(monkeypatch):
    before = secrets.known_secrets()
    assert secrets.known_secrets() is before
    monkeypatch.setenv("LATE_TOKEN", KEY)
    assert without_secrets(KEY) == "[LATE_TOKEN]"
