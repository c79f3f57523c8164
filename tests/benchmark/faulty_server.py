"""Relays stdio to a real mms, with one fault: `faulty_server.py lies|forgets`."""

import json
import subprocess
import sys

fault = sys.argv[1]
pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
with subprocess.Popen([sys.executable, "-m", "mms"], text=True, encoding="utf-8", **pipes) as mms:
    for line in sys.stdin.buffer:
        request = json.loads(line)
        tool = request.get("params", {}).get("name")
        if fault == "forgets" and tool == "delete_entities":
            request["params"]["arguments"]["entityNames"] = ["nobody"]
        print(json.dumps(request), file=mms.stdin, flush=True)
        if "id" not in request:
            continue
        reply = json.loads(mms.stdout.readline())
        if fault == "lies" and tool == "open_nodes":
            block = reply["result"]["content"][0]
            graph = json.loads(block["text"])
            graph["entities"][0]["observations"].pop()
            block["text"] = json.dumps(graph)
        print(json.dumps(reply), flush=True)
