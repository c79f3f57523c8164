"""`mms hook`: answer one event, quickly, and never be in the user's way."""

import os
import sys
import time
from collections.abc import Collection
from contextlib import suppress

from mms import times
from mms.briefing.project import names_of
from mms.briefing.text import brief
from mms.cli.arguments import command
from mms.cli.hook import events, state
from mms.cli.hook.events import Event
from mms.cli.memory import memory_name, memory_options
from mms.cli.settings import REMOTE, Settings
from mms.cli.timeouts import within
from mms.errors import MmsError, StorageError, UsageError
from mms.store.open import open_backend

_BRIEFING_BYTES = 4_000
_REMINDER_BYTES = 1_200
_EVENT_BYTES = 64 * 1024 * 1024
_LOCK_SECONDS = 0.25
# For a disk that is asleep, or a large file that is yet to be indexed.
_FILE_SECONDS = 2
_SERVER_SECONDS = 0.7
# Cursor and VS Code run Claude Code's hooks as well as their own, so one start can come twice.
_SAME_START_SECONDS = 10


@command("mms hook --space work", *REMOTE)
def hook(settings: Settings) -> None:
    """Whatever this raises, `main` exits with 0."""
    if sys.stdin is None or sys.stdin.isatty():
        raise UsageError("Clients run this command. `mms brief` prints what they are given.")
    if not (event := events.read_event(sys.stdin.buffer.read(_EVENT_BYTES))):
        return
    event = event._replace(folder=os.path.abspath(event.folder))
    if (settings.memory or "").startswith(":/"):
        # The memory is the project's, even if the model has since moved to another repository.
        with suppress(OSError):
            os.chdir(os.environ.get("CLAUDE_PROJECT_DIR") or event.folder)
    memory = memory_name(settings)
    try:
        context = _context_in_time(settings, memory, event)
    except (MmsError, OSError) as error:
        state.note_outcome(memory, str(error))
        raise
    state.note_outcome(memory, None)
    if context:
        print(events.answer(event, context))


def _context_in_time(settings: Settings, memory: str, event: Event) -> str:
    too_slow = StorageError(f"{memory} was not read in {_FILE_SECONDS} seconds.")
    try:
        return within(_FILE_SECONDS, lambda: _context(settings, memory, event), too_slow)
    except (MmsError, OSError):
        raise
    except Exception as error:  # Its message might hold the prompt.
        raise MmsError(f"A bug in mms raised {type(error).__name__}.") from None


def _context(settings: Settings, memory: str, event: Event) -> str:
    with state.open_conversation(memory, event.conversation) as conversation:
        if event.prompt is not None:
            context, keys = _recall(settings, event, conversation.shown, _REMINDER_BYTES)
            conversation.shown += keys
            conversation.last_event = "prompt"
            return context

        now, start = time.time(), "compact" if event.source == "compact" else "start"
        age = now - conversation.briefed_at
        if conversation.last_event == start and 0 <= age < _SAME_START_SECONDS:
            return ""
        context, keys = _recall(settings, event, (), _BRIEFING_BYTES)
        if event.source == "resume":
            # The earlier briefing is still in the conversation, but may be out of date.
            is_today = time.localtime(conversation.briefed_at)[:3] == time.localtime(now)[:3]
            if is_today and set(keys) <= set(conversation.shown):
                return ""
            keys += conversation.shown
        conversation.shown, conversation.briefed_at, conversation.last_event = keys, now, start
        return context


def _recall(
    settings: Settings, event: Event, shown: Collection[str], budget: int
) -> tuple[str, list[str]]:
    """Framed text of at most `budget` bytes, or nothing, and the keys of the facts in it."""
    room = budget - events.FRAME_BYTES
    while room > 0:
        text, keys = _ask(settings, event, shown, room)
        context = events.framed(text) if text else ""
        if (size := len(context.encode())) <= budget:
            return context, keys
        room = min(room, len(text.encode())) * budget // size - 1  # Escaping made it longer.
    return "", []


def _ask(
    settings: Settings, event: Event, shown: Collection[str], room: int
) -> tuple[str, list[str]]:
    projects = names_of(event.folder)
    if settings.url:
        from mms.cli.remote import Server

        arguments = {"projects": projects, "maxBytes": room, "shown": list(shown)}
        if event.prompt is not None:
            from mms.briefing.prompt import excerpt

            if not (prompt := excerpt(event.prompt).strip()):
                return "", []
            arguments["prompt"] = prompt
        result = Server(settings).call("read_briefing", arguments, "hook", _SERVER_SECONDS)
        return "\n".join([*result.get("notices", ()), result["briefing"]]), result["keys"]
    options = memory_options(settings)._replace(read_only=True)
    with open_backend(options, lock_wait=_LOCK_SECONDS) as backend, backend.reading() as db:
        if event.prompt is None:
            found = brief(db, times.now(), space=settings.space, projects=projects, max_bytes=room)
            found = found._replace(text="\n".join([*backend.search_notices(db), found.text]))
        else:
            from mms.briefing.prompt import remind  # which loads all of search

            found = remind(
                db, times.now(), event.prompt, projects=projects, shown=shown, max_bytes=room
            )
    return found.text, list(found.keys)
