import json
import subprocess
import sys
from pathlib import Path


def test_a_set_is_scored_through_a_real_server(tmp_path):
    store = {
        "entities": [{"name": "Ash", "entityType": "person", "observations": ["Likes tea"]}],
        "questions": [
            {"query": query, "answers": ["Likes tea"], "entities": ["Ash"]}
            for query in ("does Ash like tea?", "zzqxv")
        ],
    }
    (tmp_path / "tiny.jsonl").write_text(json.dumps(store))
    arguments = [str(tmp_path), "--filler", "5", "--", sys.executable, "-m", "mms"]
    printed = subprocess.check_output(
        [sys.executable, "-m", "scripts.recall", *arguments],
        cwd=Path(__file__).parents[2],
        text=True,
    )
    assert printed.splitlines()[1].split()[:4] == ["tiny", "2", "50.0", "50.0"]
