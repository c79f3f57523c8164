"""--semantic as a user meets it: real processes, and a stand-in for Hugging Face on loopback."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
import time
import tomllib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from packaging.markers import Marker

from tests.semantic.memories import COUNT, DOG, FACTS, entities, rows
from tests.support.process import MMS, Process


def run(*arguments, command=MMS, input=""):
    return subprocess.run([*command, *arguments], input=input, capture_output=True, text=True)


def python(code):
    return [sys.executable, "-c", code]


def use_hub(monkeypatch, tmp_path, port):
    for name in [name for name in os.environ if name.startswith(("HF_", "HUGGING"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def search_when_ready(server, query):
    while (found := server.call("search_nodes", query=query)).get("semanticPending"):
        assert "notices" not in server.call("read_graph")
        time.sleep(0.1)
    return [text for entity in found["entities"] for text in entity["snippets"]]


@pytest.fixture
def hub_requests(model_files, monkeypatch, tmp_path):
    files = {"tokenizer.json": model_files.tokenizer, "onnx/model.onnx": model_files.weights}
    requests = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            if self.path.startswith("/private/"):
                self.send_error(403)
                return
            file = files.get(self.path.partition("/resolve/")[2].partition("/")[2])
            etag = hashlib.sha256(self.path.encode()).hexdigest()
            self.send_response(200 if file else 404)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("Content-Length", str(file.stat().st_size if file else 0))
            self.send_header(*(("ETag", etag) if file else ("X-Error-Code", "EntryNotFound")))
            self.end_headers()
            if file and self.command == "GET":
                self.wfile.write(file.read_bytes())

        do_GET = do_HEAD

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.02,)).start()
        use_hub(monkeypatch, tmp_path, hub.server_port)
        yield requests
        hub.shutdown()


def test_on_windows_numpy_is_loaded_before_input_is_read(path, model_files):
    code = """if True:
        import os, sys, types
        from mms.cli import main, semantic, serving

        async def serve_stdio(*_):
            print("numpy" in sys.modules, os.environ["OPENBLAS_NUM_THREADS"])

        os.environ.pop("OPENBLAS_NUM_THREADS", None)
        semantic.sys, serving.serve_stdio = types.SimpleNamespace(platform="win32"), serve_stdio
        main.main()
    """
    assert run("--memory", path, "--semantic", command=python(code)).stdout == "True 1\n"


def test_the_model_is_downloaded_once(path, hub_requests):
    flags = ("--semantic", "--semantic-model", "someone/model")
    with Process(path, *flags) as server:
        server.call("create_entities", entities=entities(FACTS))
        assert search_when_ready(server, "labrador") == [DOG]
    assert "/someone/model/resolve/main/onnx/model.onnx" in hub_requests
    hub_requests.clear()
    with Process(path, *flags) as server, Process(path) as plain:
        assert search_when_ready(server, "labrador") == [DOG]
        plain.call("create_entities", entities=entities({"Ash": ["Plays the cello"]}))
        assert search_when_ready(server, "violin") == ["Plays the cello"]
    assert hub_requests == []
    assert server.popen.returncode == 0


@pytest.mark.usefixtures("hub_requests")
def test_a_refused_download_is_not_blamed_on_the_connection(path):
    result = run("doctor", "--semantic", "--semantic-model", "private/model", "--memory", str(path))
    assert "403 Forbidden" in " ".join(result.stdout.split())


@pytest.mark.usefixtures("model_files")
def test_nothing_waits_for_a_download(path, monkeypatch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent_hub:
        use_hub(monkeypatch, tmp_path, silent_hub.getsockname()[1])
        monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1000")
        with Process(path, "--semantic") as server:
            download, _ = silent_hub.accept()
            server.call("create_entities", entities=entities(FACTS))
            found = server.call("search_nodes", query="retriever")
        download.close()
    assert (found["entities"][0]["snippets"], found["semanticPending"]) == ([DOG], COUNT)
    assert server.popen.returncode == 0


@pytest.mark.usefixtures("model_files")
def test_commands_search_by_meaning_and_doctor_checks_it(path):
    memory = ("--memory", str(path))
    run("call", "create_entities", json.dumps({"entities": entities(FACTS)}), *memory)
    assert DOG in run("search", "labrador", "--semantic", *memory).stdout

    report = run("doctor", "--semantic", "--semantic-model", str(path.parent / "none"), *memory)
    assert report.returncode == 1
    assert f"{COUNT} of {COUNT}" in report.stdout
    assert "no such folder" in " ".join(report.stdout.split())

    rows(path, "INSERT INTO vector VALUES (1, 1000, x'00')")
    report = run("doctor", "--repair", "--semantic", *memory)
    assert report.returncode == 0
    assert "do not match" in " ".join(report.stdout.split())
    assert rows(path, "SELECT count(*) FROM vector") == [(COUNT,)]


def test_without_the_extra_the_flag_says_how_to_install_it(path):
    code = "import sys; sys.modules['onnxruntime'] = None; import mms.__main__"
    result = run("--semantic", "--memory", str(path), command=python(code))
    assert (result.returncode, result.stdout) == (1, "")
    assert "semantic extra" in result.stderr
    assert "pip install" in result.stderr
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    for requirement in project["optional-dependencies"]["semantic"]:
        wanted, _, marker = requirement.partition(";")
        assert (f'"{wanted}"' in result.stderr) == (not marker or Marker(marker).evaluate())
    assert not path.exists()


def test_without_the_flag_none_of_it_is_imported(path):
    call = {"name": "search_nodes", "arguments": {"query": "tea"}}
    messages = [
        {"method": "initialize", "params": {"protocolVersion": "2025-11-25", "capabilities": {}}},
        {"method": "tools/call", "params": call},
    ]
    lines = [json.dumps({"jsonrpc": "2.0", "id": id, **it}) for id, it in enumerate(messages)]
    command = [sys.executable, "-X", "importtime", "-m", "mms"]
    result = run("--memory", str(path), command=command, input="\n".join([*lines, ""]))
    assert '"total":0' in result.stdout
    assert "mms.search.ranking" in result.stderr
    for name in ("semantic", "numpy", "onnxruntime", "tokenizers", "huggingface_hub"):
        assert name not in result.stderr
