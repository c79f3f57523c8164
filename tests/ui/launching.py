"""A real `mms ui`, and a browser's tab on it."""

import os
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import urlencode

from tests.support.process import MMS


@contextmanager
def launch(path, *flags, env=None):
    """Yields the process, with the link that it printed as `link`, and the bare `url`."""
    command = [*MMS, "ui", *(["--memory", str(path)] if path else []), *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=env, **pipes) as process:
        try:
            process.link = process.stdout.readline().strip()
            assert process.link, process.stderr.read()
            process.url = process.link.partition("/#")[0]
            yield process
        finally:
            process.terminate()


@contextmanager
def launch_with_browser(path, folder, *flags):
    """Yields the process, and the address that it started its browser on."""
    browser, note = folder / "browser", folder / "address"
    browser.write_text(f'#!/bin/sh\nprintf %s "$*" > "{note}.new" && mv "{note}.new" "{note}"\n')
    browser.chmod(0o700)
    with launch(path, *flags, env={**os.environ, "BROWSER": str(browser)}) as process:
        while not note.exists():
            time.sleep(0.02)
        yield process, note.read_text()


@contextmanager
def open_tab(context, address, allowed=None):
    """Fails on any console message but the `allowed` one. CSP violations are among them."""
    tab = context.new_page()
    tab.set_default_timeout(30_000)
    complaints = []
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("pageerror", lambda error: complaints.append(error.stack))
    tab.on("dialog", lambda alert: (complaints.append(alert.message), alert.dismiss()))
    tab.goto(address)
    try:
        yield tab
    finally:
        tab.close()
    assert [it for it in complaints if not (allowed and allowed in it)] == []


def entity_route(name):
    return f"#/entity?{urlencode({'name': name})}"
