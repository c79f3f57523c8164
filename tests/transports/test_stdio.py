"""Real processes on pipes, files, sockets and terminals, with clients that misbehave."""

import json
import os
import select
import signal
import socket
import sys
import threading

import pytest

from mms import limits
from tests.protocol.messages import (
    ADA,
    call,
    create,
    encode,
    initialize,
    listen,
    modern,
    request,
    tool_result,
)
from tests.transports.servers import peak_megabytes, running

on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX descriptors")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def lines(*messages):
    return b"".join(encode(message) + b"\n" for message in messages)


def ask(process, data):
    process.stdin.write(data)
    return json.loads(process.stdout.readline())


def fill(process, data):
    """Write until the server stops reading, and return how many times `data` was taken."""
    taken = 0
    while select.select([], [process.stdin], [], 0.5)[1]:
        process.stdin.write(data)
        taken += 1
    return taken


def test_every_line_is_answered_before_the_exit(tmp_path):
    writes = [create("Ada", f"fact {number}", id=number) for number in range(1, 51)]
    too_deep = b"[" * 5000 + b"]" * 5000
    data = lines(initialize(), b"{", b"\xff", b"", too_deep, listen(ADA, id="open"), *writes)
    with running(tmp_path) as process:
        output, log = process.communicate(data + encode(call("open_nodes", 51, names=["Ada"])))
    assert (process.returncode, b"Traceback" in log) == (0, False)
    messages = [json.loads(line) for line in output.splitlines()]
    assert [one["error"]["code"] for one in messages if "error" in one] == [-32700, -32700, -32600]
    results = {one["id"]: one for one in messages if "result" in one}
    assert results.keys() == {*range(52), "open"}
    [ada] = tool_result(results[51])["entities"]
    assert ada["observations"] == [f"fact {number}" for number in range(1, 51)]


def test_input_and_output_may_be_files(tmp_path):
    """This is also how all input and output goes on Windows."""
    source, target = tmp_path / "in", tmp_path / "out"
    source.write_bytes(lines(initialize(), *(request("tools/list", id) for id in range(1, 20))))
    with (
        source.open() as stdin,
        target.open("w") as stdout,
        running(tmp_path, stdin=stdin, stdout=stdout) as process,
    ):
        assert process.wait() == 0
    assert [json.loads(line)["id"] for line in target.read_bytes().splitlines()] == [*range(20)]


@on_posix
def test_one_socket_may_be_both(tmp_path):
    ours, theirs = socket.socketpair()
    with ours, theirs, running(tmp_path, stdin=theirs, stdout=theirs) as process:
        ours.sendall(lines(request("ping")))
        assert json.loads(ours.recv(100))["result"] == {}
        ours.shutdown(socket.SHUT_WR)
        assert process.wait() == 0
        assert os.get_blocking(theirs.fileno())


@on_posix
@pytest.mark.parametrize("blocking", [True, False])
def test_a_person_at_a_terminal_is_told_what_is_awaited(tmp_path, blocking):
    keyboard, terminal = os.openpty()
    os.set_blocking(terminal, blocking)
    with (
        open(keyboard, "wb", 0) as keys,
        open(terminal) as stdin,
        running(tmp_path, stdin=stdin) as process,
    ):
        for _ in range(3):
            keys.write(lines(request("ping")))
            assert json.loads(process.stdout.readline())["result"] == {}
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        assert b"waiting for an MCP client" in process.stderr.read()


def test_stray_output_goes_to_stderr(tmp_path):
    noisy = (
        "import os, runpy; from mms.protocol import jsonrpc; parse = jsonrpc.parse\n"
        "jsonrpc.parse = lambda data: (print('stray'), os.write(1, b'bytes'), parse(data))[-1]\n"
        "runpy.run_module('mms', run_name='__main__')"
    )
    with running(tmp_path, launch=("-c", noisy)) as process:
        output, log = process.communicate(lines(request("ping")))
    assert output == b'{"jsonrpc":"2.0","id":1,"result":{}}\n'
    assert b"stray" in log
    assert b"bytes" in log


@on_linux
def test_a_huge_line_is_refused_by_id_without_being_held(tmp_path):
    with running(tmp_path) as process:
        ask(process, lines(modern(call("read_graph"))))
        before = peak_megabytes(process)
        process.stdin.write(b'{"method":"ping","params":{"x":"')
        for _ in range(200):
            process.stdin.write(b"x" * 1_000_000)
        refused = ask(process, b'"},"jsonrpc":"2.0","id":7}\n')
        assert (refused["id"], refused["error"]["code"]) == (7, -32600)
        assert peak_megabytes(process) < before + 30

        largest = encode(request("ping")).ljust(limits.MESSAGE_BYTES)
        assert "result" in ask(process, largest + b"\r\n")
        assert "limit" in ask(process, largest + b" \n")["error"]["message"]


@on_linux
def test_a_hundred_thousand_pipelined_calls(tmp_path):
    count = 100_000
    # One in twenty goes to the store, which is plenty to keep it full.
    calls = (
        request("ping", id) if id % 20 else call("open_nodes", id, names=["Ada"])
        for id in range(count)
    )
    with running(tmp_path, bufsize=-1) as process:
        process.stdin.write(lines(initialize(), create("Ada")))
        process.stdin.flush()
        assert process.stdout.readline()
        assert process.stdout.readline()
        before = peak_megabytes(process)
        writer = threading.Thread(
            target=lambda: (process.stdin.write(lines(*calls)), process.stdin.flush())
        )
        writer.start()
        replies = [json.loads(process.stdout.readline()) for _ in range(count)]
        writer.join()
        assert sorted(reply["id"] for reply in replies if "result" in reply) == [*range(count)]
        assert peak_megabytes(process) < before + 30


@on_posix
def test_a_client_that_never_reads_is_not_read_and_cannot_prevent_a_stop(tmp_path):
    with running(tmp_path) as process:
        ask(process, lines(initialize()))
        assert fill(process, lines(call("read_graph"))) < 5_000
        process.terminate()
        assert process.wait() == 0
        assert b"Traceback" not in process.stderr.read()


@on_posix
def test_a_client_that_leaves_mid_reply_ends_the_server_and_loses_nothing(tmp_path):
    with running(tmp_path) as process:
        assert "result" in ask(process, lines(modern(create("Ada", "kept"))))
        process.stdin.write(lines(*[modern(request("tools/list"))] * 50))
        process.stdout.read(10)
        process.stdout.close()
        assert process.wait() == 0
        assert b"Traceback" not in process.stderr.read()
    with running(tmp_path) as process:
        opened = ask(process, lines(modern(call("open_nodes", names=["Ada"]))))
        assert tool_result(opened)["entities"][0]["observations"] == ["kept"]
        assert "method" in ask(process, lines(listen(ADA)))
        process.terminate()
        assert json.loads(process.stdout.readline())["result"]["resultType"] == "complete"
        assert process.wait() == 0
