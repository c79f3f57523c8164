"""Headless Chromium, driven by Playwright."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

import pytest
from playwright.sync_api import Browser, sync_playwright

# Left alone, Chromium calls its maker's servers at every start.
QUIET_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@contextmanager
def open_browser() -> Iterator[Browser]:
    """Start the Chromium on PATH, or skip the test if there is none.

    Playwright keeps an asyncio loop running in this thread meanwhile. So hold the browser in a
    module-scoped fixture, and keep `async def` tests out of that module.
    """
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        pytest.skip("chromium is not on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable, args=QUIET_FLAGS) as browser,
    ):
        yield browser
