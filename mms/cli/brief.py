"""`mms brief`: the briefing, as an assistant would be given it."""

import os
from typing import Any

from mms.briefing.project import names_of
from mms.cli import values
from mms.cli.arguments import command, flag, operand
from mms.cli.settings import REMOTE, Settings
from mms.cli.terminal import print_json, remark, say
from mms.cli.tools import JSON, call_once


@command(
    "mms brief heron",
    *REMOTE,
    project=operand("[PROJECT]"),
    max_bytes=flag("N", "its greatest size (default: 4000)", values.whole_number(600, 10**9)),
    prompt=flag("TEXT", "print instead what a hook would add to this prompt"),
    json=JSON,
)
def brief(
    settings: Settings, project: str | None, max_bytes: int | None, prompt: str | None, json: bool
) -> None:
    arguments: dict[str, Any] = {
        "projects": [project] if project else names_of(os.curdir),
        "maxBytes": max_bytes,
        "prompt": prompt,
        "details": json,
    }
    result = call_once(settings, "read_briefing", arguments, count_uses=False)
    if json:
        print_json(result)
        return
    for notice in result.get("notices", ()):
        remark(notice)
    say(*result["briefing"].splitlines())
