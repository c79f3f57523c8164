"""The manual's "A laptop and a desktop", through nginx and with two empty home folders."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.files import contents_of
from tests.transports.proxy import MANUAL, free_port, program, start_nginx
from tests.transports.servers import logged_url

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the recipe is for sh")
DESKTOP, LAPTOP = re.findall("```sh\n(.*?)```", MANUAL.partition("## A laptop")[2], re.DOTALL)[:2]


@contextmanager
def shell(home, script):
    home.mkdir()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    env = {"HOME": str(home), "PATH": path}
    with subprocess.Popen(["sh", "-ec", script], cwd=home, env=env, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


async def test_the_laptop_uses_the_desktops_memory_and_keeps_its_token_in_one_file(
    tmp_path, nursery
):
    program("nginx"), program("openssl")
    port = free_port()
    serve = DESKTOP.replace("mms -t http", "exec mms -t http -p 0")
    connect = LAPTOP.replace("memory.example.com", f"127.0.0.1:{port}")
    write = """mms call create_entities '{"entities":[{"name":"Ada","entityType":"person"}]}'"""
    script = f"export SSL_CERT_FILE=../fullchain.pem\n{connect}\n{write}\nmms history"
    with shell(tmp_path / "desktop", serve) as desktop:
        token = desktop.stdout.readline()
        await start_nginx(nursery, tmp_path, logged_url(desktop).removesuffix("/mcp"), port)
        with shell(tmp_path / "laptop", script) as laptop:
            output, errors = laptop.communicate(token)
    assert laptop.returncode == 0, errors
    assert b"by laptop (command line)" in output
    files = contents_of(tmp_path)
    assert [it.rpartition("/")[2] for it in files if token.strip() in files[it]] == [".mms-token"]
    assert f"{port}/mcp".encode() in files["laptop/.claude.json"]
