import inspect
import shlex
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mms.cli.commands import COMMANDS, load
from mms.cli.parsing import parse
from mms.cli.settings import FLAGS, Settings
from mms.cli.syntax import Syntax
from mms.cli.values import duration
from mms.errors import UsageError

EVERY_FLAG = {flag for name in COMMANDS for flag in Syntax(name).flags}


def changed(line, **variables):
    name, settings, own = parse(shlex.split(line), variables)
    chosen = vars(settings) | own
    flags = {key: it for key, it in (FLAGS | load(name).own).items() if not it.is_operand}
    return {key: chosen[key] for key, it in flags.items() if chosen[key] != it.default}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", {}),
        ("-t sse -p 9000 -m a.db", {"transport": "sse", "port": 9000, "memory": "a.db"}),
        ("-transport streamable-http -port=0", {"transport": "http", "port": 0}),
        ("--t http --memory=a=b.db", {"transport": "http", "memory": "a=b.db"}),
        ("--auto-migrate=false", {"auto_migrate": False}),
        ("--no-auto-migrate", {"auto_migrate": False}),
        ("-auto-migrate -http-stateless=1 --read-only=F", {"http_stateless": True}),
        ("--port 1 --port 2", {"port": 2}),
        ("--oauth-user u --oauth-pass --x=y", {"oauth_user": "u", "oauth_pass": "--x=y"}),
        ("--oauth-issuer https://a.example//", {"oauth_issuer": "https://a.example"}),
        ("--oauth-issuer ''", {}),
        ("--http-heartbeat 1h30m", {"http_heartbeat": 5400}),
        ("--oauth-refresh-replay-grace 0", {"oauth_refresh_replay_grace": 0}),
        ("--http-endpoint api/mcp/", {"http_endpoint": "/api/mcp"}),
        ("--cors-origin 'https://a, https://b,'", {"cors_origin": ("https://a", "https://b")}),
        ("--log-level WARN --history-days 0", {"log_level": "warning", "history_days": 0}),
        ("-y @modelcontextprotocol/server-memory", {}),
        ("--yes @modelcontextprotocol/server-memory@latest --read-only", {"read_only": True}),
        ("-y purge", {"yes": True}),
        ("-http_ep /a", {"http_endpoint": "/a"}),
        ("-o backup export", {"output": "backup"}),
        ("--space search", {"space": "search"}),
    ],
)
def test_spellings(line, expected):
    assert changed(line) == expected


@pytest.mark.parametrize(
    ("line", "variables", "expected"),
    [
        ("", {"MEMORY_FILE_PATH": "v", "MMS_SEMANTIC": "1"}, {"memory": "v", "semantic": True}),
        ("-m f --no-semantic", {"MEMORY_FILE_PATH": "v", "MMS_SEMANTIC": "1"}, {"memory": "f"}),
        ("--space work", {"MEMORY_FILE_PATH": "v"}, {"space": "work"}),
        ("-force=false -dry-run=false -semantic=false", {"MMS_SEMANTIC": "1"}, {}),
        ("merge a b c", {"MMS_URL": "https://m.example"}, {}),
        ("show Ada -m f", {"MMS_SPACE": "work"}, {"memory": "f"}),
        ("", {"MEMORY_FILE_PATH": "", "MMS_SPACE": "work"}, {"space": "work"}),
        ("", {"OAUTH_USER": "for another program", "MMS_AUTH_BEARER": ""}, {}),
        ("-t sse", {"MMS_HOST": "::1"}, {"transport": "sse", "host": "::1"}),
        (
            "-t sse --oauth-user u",
            {"OAUTH_USER": "v", "OAUTH_PASS": "p", "OAUTH_STORE_PATH": "s"},
            {"transport": "sse", "oauth_user": "u", "oauth_pass": "p", "oauth_store": "s"},
        ),
    ],
)
def test_a_flag_beats_its_variable(line, variables, expected):
    assert changed(line, **variables) == expected


@pytest.mark.parametrize(
    ("line", "variables", "named"),
    [
        ("-t carrier-pigeon", {}, "stdio, http or sse"),
        ("--port 65536", {}, "--port"),
        ("--port", {}, "--port needs a value"),
        ("--history-days -1", {}, "--history-days"),
        ("--max-reply-bytes 10", {}, "from 1000"),
        ("--http-heartbeat 30", {}, "such as 30s"),
        ("--http-endpoint '/a?b'", {}, "--http-endpoint"),
        ("--http-endpoint /healthz", {}, "mms uses that path"),
        ("--oauth-user u --oauth-pass SECRET --http-endpoint /token", {}, "mms uses that path"),
        ("--read-only=perhaps", {}, "true or false"),
        ("--memory ''", {}, "not empty"),
        ("--auth-bearer ''", {}, "--auth-bearer"),
        ("-t http", {"MMS_AUTH_BEARER": ""}, "MMS_AUTH_BEARER"),
        ("-t http", {"OAUTH_REFRESH_REPLAY_GRACE": "-1s"}, "OAUTH_REFRESH_REPLAY_GRACE"),
        ("-t http", {"OAUTH_PASS": "SECRET"}, "OAUTH_PASS needs --oauth-user"),
        ("--oauth-user u", {}, "needs --oauth-pass"),
        ("--auth-bearer SECRET --oauth-user u --oauth-pass SECRET", {}, "together"),
        ("-m a --space b", {}, "together"),
        ("", {"MEMORY_FILE_PATH": "a", "MMS_SPACE": "b"}, "MEMORY_FILE_PATH and MMS_SPACE"),
        ("--force", {}, "needs --migrate"),
        ("--semantic-model a/b", {}, "needs --semantic"),
        ("--auth-bearr=SECRET", {}, "Did you mean --auth-bearer?"),
        ("serch tea", {}, "Did you mean search?"),
        ("search tea --force", {}, "not a flag of `mms search`"),
        ("synonyms add caf\udce9 bistro", {}, "UTF-8"),
        ("search --before X", {}, "See `mms search --help`"),
        ("--force search tea", {}, "not for `mms search`"),
        ("--auth-bearer=--", {}, "needs a value"),
        ("show Ada --as-of March", {}, "--as-of takes a date"),
        ("undo", {}, "mms undo ID"),
        ("show", {}, "mms show NAME..."),
        ("search -5 degrees", {}, "Put -- before"),
        ("memory.json", {}, "after --memory"),
        ("history --since yesterday", {}, "--since takes a date"),
        ("backup a b", {}, "mms backup FILE"),
    ],
)
def test_refusals_name_the_cause_in_one_line(line, variables, named):
    with pytest.raises(UsageError) as refusal:
        changed(line, **variables)
    assert named in str(refusal.value)
    assert "\n" not in str(refusal.value)
    assert "SECRET" not in str(refusal.value)


def test_flags_may_stand_anywhere_until_two_dashes():
    name, settings, own = parse(["-m", "a", "search", "x", "--json", "--", "-v"], {})
    assert (name, own["words"], own["json"]) == ("search", ["x", "-v"], True)
    assert vars(settings) == vars(Settings(memory="a", memory_named_by="--memory"))


def test_settings_do_not_show_their_secrets():
    assert "SECRET" not in repr(Settings(auth_bearer="SECRET", oauth_pass="SECRET"))


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_takes_exactly_what_it_declares(name):
    command = load(name)
    inspect.signature(command.run).bind(Settings(), **command.own)
    assert sum(map(len, Syntax(name).sections.values())) == len(Syntax(name).flags)
    assert not command.own.keys() & set(command.shared)


WORDS = st.one_of(
    st.sampled_from(sorted(f"--{flag}" for flag in EVERY_FLAG)),
    st.sampled_from(list(COMMANDS)),
    st.sampled_from(["help", "--", "-", "-y", "=", "--=", "--no-", "²", "9" * 5000]),
    st.text(),
)


@given(st.lists(WORDS, max_size=5))
def test_any_command_line_is_understood_or_refused(words):
    try:
        parsed = parse(words, {})
    except UsageError:
        return
    assert isinstance(parsed, str) or parsed.name in COMMANDS


NANOSECONDS = {"ns": 1, "us": 10**3, "µs": 10**3, "ms": 10**6, "s": 10**9}
NANOSECONDS |= {"m": 60 * 10**9, "h": 3600 * 10**9}
NUMBERS = st.from_regex(r"[0-9]{1,5}(\.[0-9]{0,4})?|\.[0-9]{1,4}", fullmatch=True)
PARTS = st.lists(st.tuples(NUMBERS, st.sampled_from(list(NANOSECONDS))), min_size=1, max_size=5)


@given(PARTS)
def test_a_duration_is_the_sum_of_its_parts(parts):
    exact = sum(Fraction(number) * NANOSECONDS[unit] for number, unit in parts) / 10**9
    assert duration("".join(map("".join, parts))) == pytest.approx(exact, rel=1e-12, abs=0)


@given(PARTS, st.sampled_from("- ,dxSM٣\n"), st.data())
def test_a_stray_character_spoils_a_duration(parts, stray, data):
    text = "".join(map("".join, parts))
    place = data.draw(st.integers(0, len(text)))
    with pytest.raises(ValueError, match="such as 30s"):
        duration(text[:place] + stray + text[place:])


@pytest.mark.parametrize("text", ["", "5", "s", ".s", "1h30", "1e3s", "1..5s", "9" * 400 + "h"])
def test_what_go_refuses_is_no_duration(text):
    with pytest.raises(ValueError, match="takes a duration"):
        duration(text)
