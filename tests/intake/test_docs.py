"""The commands in the docs, run as they stand."""

import json
import os
import queue
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from standardwebhooks import Webhook

pytestmark = pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="needs curl and jq")


@pytest.fixture
def run_page(server, request, tmp_path):
    def run(name, then="", **variables):
        root = request.config.rootpath
        blocks = re.findall(r"```sh\n(.*?)```", (root / "docs" / name).read_text(), re.DOTALL)
        settings = {
            "URL": server.url,
            "CLUSTERWISE_API_KEY": server.key,
            "no_proxy": "*",
            "TMPDIR": str(tmp_path),
        }
        command = ["bash", "-euo", "pipefail", "-c", "".join(blocks) + then]
        done = subprocess.run(
            command, cwd=root, env=os.environ | settings | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_the_page_on_data(run_page, tmp_path):
    output = run_page("data.md")
    assert '"Strongly disagree"' in output
    assert '"version": 2' in output
    assert "null" not in output
    assert sorted(file.read_bytes()[:2] for file in tmp_path.glob("*/*")) == [b"$F", b"PK"]


def test_the_page_on_segments(run_page, tmp_path):
    *_, form, assigned, tracked = run_page("segments.md").splitlines()
    assert len(json.loads(form)["variables"]) == 3 and json.loads(assigned)["mistyped"] == {
        "Quality 1": "quality_1"
    }
    assert json.loads(tracked) == {"p_shares": pytest.approx(1, abs=0.2), "still_fits": True, "moved": []}
    assert sorted(file.read_bytes()[:2] for file in tmp_path.glob("*/*")) == [b"<!", b"PK"]


def test_the_walk_through(run_page):
    received = queue.Queue()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            received.put((self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.handle_request, daemon=True).start()
        address = f"http://127.0.0.1:{receiver.server_port}/"
        *answers, secret = run_page("survey-platforms.md", "echo $SECRET", RECEIVER=address).splitlines()
        event = Webhook(secret).verify(*received.get(timeout=30))
    assert event["type"] == "job.succeeded"
    assert list(map(json.loads, answers)) == [
        {"added": 400, "n_rows": 400},
        {"added": 1, "state": "State 1"},
        {"added": 1, "n_rows": 402},
        {"n_rows": 1, "n_jobs": 1, "deleted_jobs": []},
    ]
