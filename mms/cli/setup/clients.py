"""What mms knows of each client: where its files are, and how it spells an entry and a hook."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

TOKEN_VARIABLE = "MMS_AUTH_BEARER"
_HOOK_SECONDS = 5


class Files(NamedTuple):
    user: Path
    project: str | None  # from the top of the repository
    allows_comments: bool = False


class Hooks(NamedTuple):
    files: Files
    events: tuple[str, ...]
    # What a hook has besides its command.
    fields: Mapping[str, Any] = {"type": "command", "timeout": _HOOK_SECONDS}
    is_grouped: bool = True  # whether an event lists groups of hooks, each {"hooks": [...]}
    preamble: Mapping[str, Any] = {}  # top-level keys that the file must have
    uses_powershell: bool = False  # on Windows
    step: str = ""  # what the user must do before they run


class Http(NamedTuple):
    token: Mapping[str, Any]  # what makes the client send the token from its environment
    fields: Mapping[str, Any] = {}
    url_key: str = "url"
    headers_key: str = "headers"


class Client(NamedTuple):
    name: str
    title: str
    program: str  # on PATH, a sign that it is installed; so is `folder`
    folder: Path
    files: Files
    http: Http | None = None
    hooks: Hooks | None = None
    servers_key: str = "mcpServers"
    fields: Mapping[str, Any] = {}  # of a stdio entry, besides its command
    env_key: str = "env"
    has_args: bool = True  # or else the command is a list that includes them
    project_root: str = ":"  # how a path in an entry names the top of the repository
    reply_bytes: int | None = None
    settings: Mapping[str, Any] = {}  # top-level settings to add, unless the user has made them
    step: str = ""
    project_step: str = ""

    def setup_command(self, *, with_hooks: bool) -> str:
        return f"mms setup {self.name}{' --hooks' * with_hooks} --write"


def known_clients() -> dict[str, Client]:
    home = Path.home()
    claude = _folder("CLAUDE_CONFIG_DIR", home / ".claude")
    codex = _folder("CODEX_HOME", home / ".codex")
    gemini = _folder("GEMINI_CLI_HOME", home) / ".gemini"
    gemini_files = Files(gemini / "settings.json", ".gemini/settings.json", allows_comments=True)
    opencode = _folder("XDG_CONFIG_HOME", home / ".config") / "opencode"
    vscode = _application_data() / "Code/User"
    desktop = claude_desktop_file(_application_data(), os.environ.get("LOCALAPPDATA"))
    clients = [
        Client(
            "claude-code",
            "Claude Code",
            "claude",
            claude,
            Files(_folder("CLAUDE_CONFIG_DIR", home) / ".claude.json", ".mcp.json"),
            Http(_bearer("${%s}"), {"type": "http"}),
            Hooks(
                Files(claude / "settings.json", ".claude/settings.json"),
                ("SessionStart", "UserPromptSubmit"),
            ),
            project_step="Claude Code asks each person to approve the project's server once.",
        ),
        Client(
            "claude-desktop",
            "Claude Desktop",
            "claude-desktop",
            desktop.parent,
            Files(desktop, None),
        ),
        Client(
            "codex",
            "Codex",
            "codex",
            codex,
            Files(codex / "config.toml", ".codex/config.toml"),
            Http({"bearer_token_env_var": TOKEN_VARIABLE}, headers_key="http_headers"),
            Hooks(
                Files(codex / "hooks.json", ".codex/hooks.json"),
                ("SessionStart", "UserPromptSubmit"),
                step="In Codex, run /hooks and trust the mms hooks; until then it skips them.",
            ),
            servers_key="mcp_servers",
            # For a model that it doesn't know, Codex cuts the middle out of a result at 12 kB.
            reply_bytes=10_000,
            # Codex waits one second for a server, then runs the turn without it. `required` in the
            # entry would make it wait too, but then a memory that fails to open would stop Codex.
            settings={"mcp_optional_startup_grace_ms": 15_000},
            project_step="Codex reads a project's files only once you have trusted the project.",
        ),
        Client(
            "cursor",
            "Cursor",
            "cursor",
            home / ".cursor",
            Files(home / ".cursor/mcp.json", ".cursor/mcp.json", allows_comments=True),
            Http(_bearer("${env:%s}")),
            Hooks(
                Files(home / ".cursor/hooks.json", ".cursor/hooks.json", allows_comments=True),
                ("sessionStart", "beforeSubmitPrompt"),
                {"timeout": _HOOK_SECONDS},
                is_grouped=False,
                preamble={"version": 1},
                uses_powershell=True,
            ),
            project_root="${workspaceFolder}",
        ),
        Client(
            "gemini",
            "Gemini CLI",
            "gemini",
            gemini,
            gemini_files,
            Http(_bearer("${%s}"), url_key="httpUrl"),
            Hooks(
                gemini_files,
                ("SessionStart", "BeforeAgent"),
                {"type": "command", "timeout": _HOOK_SECONDS * 1000},
                uses_powershell=True,
            ),
            step="Gemini CLI starts servers only in folders that you have trusted.",
        ),
        Client(
            "opencode",
            "opencode",
            "opencode",
            opencode,
            Files(opencode / "opencode.json", "opencode.json", allows_comments=True),
            Http(_bearer("{env:%s}"), {"type": "remote"}),
            servers_key="mcp",
            fields={"type": "local"},
            env_key="environment",
            has_args=False,
        ),
        Client(
            "vscode",
            "VS Code",
            "code",
            vscode,
            Files(vscode / "mcp.json", ".vscode/mcp.json", allows_comments=True),
            Http(_bearer("${env:%s}"), {"type": "http"}),
            Hooks(
                Files(home / ".copilot/hooks/mms.json", ".github/hooks/mms.json", True),
                ("SessionStart",),
                is_grouped=False,
                uses_powershell=True,
            ),
            servers_key="servers",
            fields={"type": "stdio"},
            project_root="${workspaceFolder}",
            step="VS Code asks you to trust the server when it first starts it.",
        ),
    ]
    return {client.name: client for client in clients}


def claude_desktop_file(application_data: Path, local_application_data: str | None) -> Path:
    """On Windows, the MSIX build has a private copy of %APPDATA%, which it looks in first."""
    name = "Claude/claude_desktop_config.json"
    packages = (
        Path(local_application_data).glob("Packages/Claude_*") if local_application_data else ()
    )
    files = [
        *(it / "LocalCache/Roaming" / name for it in sorted(packages)),
        application_data / name,
    ]
    return next(filter(Path.exists, files), files[0])


def _application_data() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    if sys.platform == "win32":
        return _folder("APPDATA", Path.home() / "AppData/Roaming")
    return _folder("XDG_CONFIG_HOME", Path.home() / ".config")


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default)


def _bearer(reference: str) -> dict[str, Any]:
    return {"headers": {"Authorization": f"Bearer {reference % TOKEN_VARIABLE}"}}
