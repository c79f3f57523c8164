"""`mms access`: see who may use the memory over HTTP, let someone in, and shut someone out."""

from pathlib import Path

from mms import times
from mms.auth.credentials import Credential
from mms.auth.latch import HAD_TOKEN, leave_marker
from mms.auth.oauth.logins import end_logins, list_logins
from mms.auth.oauth.settings import store_for
from mms.auth.tokens import TokenFile
from mms.cli.arguments import command, operand, switch
from mms.cli.memory import memory_options
from mms.cli.settings import Settings
from mms.cli.terminal import bold, print_json, printable, remark, say
from mms.cli.tools import JSON
from mms.errors import NotFound, UsageError
from mms.store.open import open_backend
from mms.store.paths import locate
from mms.wording import did_you_mean, plural

_NAME_CHARACTERS = 40  # history has 100 for this and the client's name together


@command(
    "mms access add laptop\nmms access\nmms access revoke laptop",
    "oauth_store",
    verb=operand("[add|revoke]"),
    name=operand("[NAME...]"),
    read_only=switch("with mms access add: the token may only read"),
    json=JSON,
)
def access(
    settings: Settings, verb: str | None, name: list[str], read_only: bool, json: bool
) -> None:
    memory = locate(memory_options(settings)).path
    tokens, logins = TokenFile(memory), store_for(memory, settings.oauth_store)
    match verb, " ".join(name).strip():
        case "add", str(named) if named:
            _add(settings, tokens, named, read_only)
        case "revoke", str(named) if named:
            _revoke(tokens, logins, named)
        case None | "list", "" if not read_only:
            _list(_credentials(tokens, logins), memory, json)
        case _:
            raise UsageError(
                "Write `mms access`, `mms access add NAME [--read-only]` or"
                " `mms access revoke NAME`."
            )


def _credentials(tokens: TokenFile, logins: Path) -> list[Credential]:
    return tokens.credentials() + list_logins(logins, times.now())


def _add(settings: Settings, tokens: TokenFile, name: str, read_only: bool) -> None:
    if len(name) > _NAME_CHARACTERS or not name.isprintable():
        raise UsageError(f"A token's name is one line of at most {_NAME_CHARACTERS} characters.")
    options = memory_options(settings)
    location = locate(options)
    if location.path.exists() and not location.is_live_jsonl:
        with open_backend(options) as backend, backend.writing() as db:
            HAD_TOKEN.put(db, 1)
    token = tokens.add(name, read_only=read_only, at=times.now())
    leave_marker(tokens)
    print(token)
    rights = "read" if read_only else "read and change"
    yet = "" if location.holds_memory() else ", which does not exist yet"
    remark(f'"{name}" can {rights} {location.path}{yet}. The token is not shown again.')
    remark("Over HTTP, this memory now answers only clients that authenticate.")


def _revoke(tokens: TokenFile, logins: Path, name: str) -> None:
    counts = {"token": tokens.revoke(name), "login": end_logins(logins, name)}
    if not any(counts.values()):
        hint = did_you_mean(name, [credential.name for credential in _credentials(tokens, logins)])
        raise NotFound(f'No token or login is named "{name}".{hint or " See `mms access`."}')
    ended = " and ".join(plural(count, kind) for kind, count in counts.items() if count)
    say(f'Revoked {ended} named "{name}".')


def _list(credentials: list[Credential], memory: Path, as_json: bool) -> None:
    if as_json:
        print_json([_as_json(credential) for credential in credentials])
    elif not credentials:
        remark(f"{memory} has no tokens or logins. `mms access add NAME` makes a token.")
    else:
        rows = [
            ("NAME", "KIND", "SENT TO", "RIGHTS", "MADE", "LAST USED"),
            *map(_as_row, credentials),
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        heading, *lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        print(bold(heading), *lines, sep="\n")


def _as_row(credential: Credential) -> tuple[str, ...]:
    def local(at: int | None, otherwise: str) -> str:
        return otherwise if at is None else times.local_time(at)

    return (
        printable(credential.name),
        credential.kind,
        printable(credential.sent_to) or "-",
        "read-only" if credential.read_only else "read-write",
        local(credential.created_at, "unknown"),
        local(credential.last_used_at, "unknown" if credential.created_at is None else "never"),
    )


def _as_json(credential: Credential) -> dict[str, object]:
    return {
        "name": credential.name,
        "kind": credential.kind,
        "sentTo": credential.sent_to or None,
        "readOnly": credential.read_only,
        "createdAt": credential.created_at and times.to_iso(credential.created_at),
        "lastUsedAt": credential.last_used_at and times.to_iso(credential.last_used_at),
    }
