"""Real mms processes, spoken to in raw JSON-RPC."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

MMS = [sys.executable, "-m", "mms"]
ROOT = Path(__file__).parents[2]


def run_mms(*words, prefix=(), input="", cwd=None, **variables):
    """Run a command to its end, whatever its status."""
    return subprocess.run(
        [*prefix, *MMS, *map(str, words)],
        input=input,
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in variables.items()},
    )


class Process:
    """A server on stdio. `send` doesn't wait, so calls can be pipelined."""

    def __init__(self, path, *flags):
        self.popen = subprocess.Popen(
            [*MMS, "--memory", str(path), *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._last_id = 0
        self._early = {}
        self.request("initialize", protocolVersion="2025-11-25", capabilities={})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.popen.communicate()

    def request(self, method, **params):
        self._last_id += 1
        message = {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}
        self.popen.stdin.write(json.dumps(message).encode() + b"\n")
        self.popen.stdin.flush()
        return self._last_id

    def send(self, tool, /, **arguments):
        return self.request("tools/call", name=tool, arguments=arguments)

    def reply(self, id):
        while id not in self._early:
            message = json.loads(self.popen.stdout.readline())
            self._early[message.get("id")] = message
        return self._early.pop(id)

    def result(self, id):
        result = self.reply(id)["result"]
        assert not result.get("isError"), result
        return result["structuredContent"]

    def call(self, tool, /, **arguments):
        return self.result(self.send(tool, **arguments))


@contextmanager
def http_server(path, *flags):
    """Yields the URL of a server on a free loopback port."""
    command = [*MMS, "--memory", str(path), "--port", "0", *flags]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server,
        ThreadPoolExecutor() as pool,
    ):
        try:
            url = next(it[0] for line in server.stderr if (it := re.search(r"http://\S+", line)))
            pool.submit(server.stderr.read)  # or its log fills the pipe, which is 4 kB on Windows
            yield url
        finally:
            server.terminate()
