"""The secrets here are put together from parts, so that no scanner takes them for real ones."""

import json

import pytest

from mms.formats.records import Place
from mms.formats.redaction import MARK, without_secrets
from mms.formats.report import Report
from tests.files.support import records

RANDOM = "q7Zk2Lw9Xc4Vb8Nm1As5Df3Gh6Jt0RyU"
BEGIN, END = (f"-----{word} OPENSSH PRIVATE " + "KEY-----" for word in ("BEGIN", "END"))


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("Use {} for CI", f"ghp_{RANDOM}"),
        ("密钥是{}。", f"sk-ant-api03-{RANDOM}"),
        ("`{}`", "AKIA" + RANDOM[:16].upper()),
        ("Cookie {}", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
        ('export DEPLOY_TOKEN="{}"', RANDOM),
        ("- **API key:** `{}`.", RANDOM),
        ("Authorization: Bearer {}", RANDOM),
        ("postgres://app:{}@db/app", "tr0ub4dor!"),
        ('"key": "{}"', f"{BEGIN}\\n{RANDOM}\\nAb==\\n{END}"),
    ],
)
def test_a_secret_is_replaced_and_reported_by_line(text, secret):
    report = Report()
    cleaned = without_secrets("One\n" + text.format(secret), Place(1, file="a.md"), report)
    assert cleaned == "One\n" + text.format(MARK)
    assert [place for place, _ in report.skipped.kept] == [Place(2, file="a.md")]


@pytest.mark.parametrize(
    "text",
    [
        "Commit 9fee4f2d791f32a8f9e8b35b1b55fdb8528e25ee fixed the token refresh",
        "API_KEY=your_api_key_goes_here_123 or ghp_" + "x" * 36,
        "token = generate_sha256_signature(body)",
        "secret: process.env.STRIPE_SECRET_2024",
        "password: ${DB_PASSWORD_V2_STAGING}",
        "token: src/auth/oauth2/refresh_handler.py",
        "postgres://user:password@localhost:5432/app",
        "The task-force uses sk-learn-pipelines-for-ranking",
        f"A key starts with {BEGIN} and is long.",
    ],
)
def test_talk_of_secrets_stays(text):
    assert without_secrets(text, Place(1), Report()) == text


@pytest.mark.parametrize("end", [f"\n  Ab==\n  {END}", ""])
def test_a_key_block_goes_whole_and_later_lines_keep_their_numbers(memory, end):
    note = f"- Key:\n  ```\n  {BEGIN}\n  {RANDOM}\n  {RANDOM}{end}\n  ```\n- ghp_{RANDOM}"
    assert memory.take_text("Ash.md", note).remarks() == [
        f"skipped, {memory.path.parent.name}/Ash.md, line {line}: {kind}"
        for line, kind in ((3, "a private key"), (note.count("\n") + 1, "a token"))
    ]
    assert memory.facts == {"Ash": [f"Key:\n```\n{MARK}\n```", MARK]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "---\nname: {0}\ntoken: {0}\n---\n[link](/{0})"),
        ("a.txt", "Has {0}"),
        ("a.csv", "Name,Key\nAsh,{0}"),
        ("a.csv", f"Name,API key\nAsh,{RANDOM}"),
        ("a.md", f"|Service|API key|\n|-|-|\n|Tides|{RANDOM}|"),
        ("a.json", "[" + json.dumps({"memory": "Has {0}"}).join("{}") + "]"),
    ],
)
def test_no_form_stores_a_secret(memory, name, text):
    assert memory.take_text(name, text.format(f"ghp_{RANDOM}")).skipped.count
    stored = str(records(memory.path))
    assert MARK in stored
    assert RANDOM not in stored


def test_a_secret_in_a_table_is_reported_by_its_rows_line(memory):
    note = f"---\ntype: boat\n---\n|Service|Token|\n|-|-|\n|Wind|none|\n|Tides|{RANDOM}|"
    assert [place.line for place, _ in memory.take_text("Ash.md", note).skipped.kept] == [7]
