"""The small server on stdio: `small_stdio.py FAULT MEMORY_FILE [contrary]`."""

import itertools
import os
import signal
import sys
import time

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "..", ".."))

from tests.conformance.small_server import SmallServer, notice, to_bytes


def lines(fault):
    if fault == "stdio/joined-messages":  # takes each read for one message
        while chunk := os.read(0, 65536):
            yield chunk.split(b"\n")[0]
    if fault == "stdio/split-message":  # decodes each read by itself
        characters = iter(lambda: os.read(0, 1).decode(), "")
        while line := "".join(itertools.takewhile(lambda char: char != "\n", characters)):
            yield line.encode()
    for line in sys.stdin.buffer:
        if fault == "stdio/only-newline-delimits":
            yield from map(str.encode, line.decode().splitlines())
        elif fault == "stdio/long-line" and len(line) > 65536:
            return
        else:
            yield line


def main(fault, path, contrary=False):
    def write(message, end=b"\n"):
        sys.stdout.buffer.write(to_bytes(message) + end)
        sys.stdout.buffer.flush()

    server = SmallServer(fault, path, contrary)
    if fault == "stdio/clean-stdout":
        print("Listening on stdio", flush=True)
    if fault == "slow-at-first" and not os.path.exists(path):
        server.memory.save()
        time.sleep(600)
    if fault == "stays":
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(server.memory.save()))
    for line in lines(fault):
        if fault == "logs":
            write({"level": "info", "msg": "read a line"})
        if b"prompts/list" in line and fault == "dies":
            sys.exit("out of cheese")
        if b"prompts/list" in line and fault == "hangs":
            time.sleep(600)
        for message in server.receive(line, write):
            write(message)
    if fault == "stays":
        time.sleep(600)
    server.memory.save()
    if fault == "stdio/final-newline":
        write(notice("tools/list_changed"), end=b"")
    if fault == "stdio/exits-at-end-of-input":
        time.sleep(600)


if __name__ == "__main__":
    main(*sys.argv[1:])
