"""TLS on loopback: a certificate, and nginx with the manual's configuration."""

import re
import shutil
import socket
import subprocess

import pytest
import trio

from tests.support.process import ROOT

MANUAL = (ROOT / "docs/deploying.md").read_text(encoding="utf-8")


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"no {name}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def make_certificate(folder):
    certificate, key = folder / "fullchain.pem", folder / "privkey.pem"
    make = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -addext"
    names = ["subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *make.split(), *names], check=True, capture_output=True)
    return certificate, key


async def start_nginx(nursery, folder, upstream, port):
    """Returns its URL. Its files, `fullchain.pem` among them, are in `folder`."""
    make_certificate(folder)
    site = re.search("```nginx\n(.*?)```", MANUAL, re.DOTALL)[1]
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}")
    site = site.replace("http://127.0.0.1:8080", upstream)
    site = site.replace("/etc/letsencrypt/live/memory.example.com", str(folder))
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}"
        f"http {{ access_log off; {scratch} {site} }}"
    )
    command = [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    await nursery.start(trio.run_process, command)
    while not (folder / "nginx.pid").exists():
        await trio.sleep(0.01)
    return f"https://127.0.0.1:{port}"
