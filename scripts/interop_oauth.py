"""Run the MCP conformance suite's authorization checks against an mms of our own.

The arguments are the command that starts the suite. scripts/interop installs it and calls this.
"""

import json
import re
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from scripts.benchmark.http_client import HOST, listening

USER = "owner"
TIMEOUT = 60
# The suite ticks a scenario that it skipped, so only the count shows that both ran.
EXPECTED = "Total: 2 passed, 0 failed"


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def register(issuer: str, callback: str) -> str:
    metadata = json.dumps({"redirect_uris": [callback]}).encode()
    with build_opener(ProxyHandler({})).open(f"{issuer}/register", metadata, TIMEOUT) as answer:
        return str(json.load(answer)["client_id"])


def sign_in(url: str, password: str) -> None:
    """Fill in the form as a browser would, and follow its redirect to the suite's callback."""
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
    with browser.open(url, timeout=TIMEOUT) as page:
        [ticket] = re.findall(r'name="ticket" value="([^"]+)"', page.read().decode())
    form = urlencode({"ticket": ticket, "username": USER, "password": password})
    browser.open(urljoin(url, "authorize"), form.encode(), TIMEOUT).close()


def run_suite(suite: list[str], issuer: str, password: str) -> str:
    port = free_port()
    client_id = register(issuer, f"http://{HOST}:{port}/callback")
    command = [*suite, "authorization", "--url", issuer, "--client-id", client_id, "-p", str(port)]
    report = ""
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        assert process.stdout
        watchdog = threading.Timer(TIMEOUT, process.kill)
        watchdog.start()
        try:
            for line in process.stdout:
                print(line, end="", flush=True)
                report += line
                # The URL is printed first, before anything listens at the callback.
                if line.startswith("Callback server started"):
                    [url] = re.findall(rf"{re.escape(issuer)}/authorize\?\S+", report)
                    sign_in(url, password)
        finally:
            watchdog.cancel()
            process.kill()
    return report


def main(suite: list[str]) -> str | None:
    if not suite:
        return __doc__
    password = secrets.token_urlsafe()
    with tempfile.TemporaryDirectory() as folder:
        mms = [sys.executable, "-m", "mms", "-t", "http", "-p", "0", "-m", f"{folder}/memory.db"]
        with listening(mms, {"OAUTH_USER": USER, "OAUTH_PASS": password}) as (_, port):
            report = run_suite(suite, f"http://{HOST}:{port}", password)
    return None if EXPECTED in report else f'The suite did not report "{EXPECTED}".'


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
