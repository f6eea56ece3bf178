import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address, ip_network

import pytest
from standardwebhooks import Webhook

from service.background.destinations import is_allowed
from tests.servers import Server, until
from tests.service.samples import blobs, quick


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.server.received.put((self.path, dict(self.headers), body))
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as listening:
        listening.statuses, listening.received = [], queue.Queue()
        listening.url = f"http://localhost:{listening.server_port}/hook"
        threading.Thread(target=listening.serve_forever, args=[0.02]).start()
        yield listening
        listening.shutdown()


def delivery(api, job):
    return api.get(f"/v1/jobs/{job['id']}/webhook").json()


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1", "0.0.0.0"),
        *("224.0.0.1", "255.255.255.255", "::1", "::", "fe80::1", "fc00::1", "fec0::1", "ff02::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_addresses_that_are_not_public_are_refused(address):
    assert not is_allowed(ip_address(address), [])


def test_public_addresses_and_listed_networks_are_allowed():
    for address in ("93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"):
        assert is_allowed(ip_address(address), [])
    listed = [ip_network("10.1.0.0/16")]
    assert is_allowed(ip_address("10.1.2.3"), listed)
    assert not is_allowed(ip_address("10.2.2.3"), listed)


def test_a_webhook_is_signed_and_retried_and_follows_no_redirect(api, receiver):
    receiver.statuses = [500, 307]
    job = api.run(quick(api.upload(blobs()), webhook=receiver.url))
    verifier = Webhook(api.get("/v1/webhook-secret").json()["secret"])
    for _ in range(3):
        path, headers, body = receiver.received.get(timeout=60)
        assert (path, headers["host"]) == ("/hook", f"localhost:{receiver.server_port}")
        assert verifier.verify(body, headers) == {
            "type": "job.succeeded",
            "timestamp": job["finished_at"],
            "data": job,
        }
    until(lambda: delivery(api, job)["delivered_at"])
    assert (delivery(api, job)["attempts"], delivery(api, job)["due_at"]) == (3, None)


def test_a_delivery_survives_restarts_and_is_judged_when_it_connects(tmp_path, receiver):
    allowing = Server(tmp_path, webhook_networks="127.0.0.1/32", webhook_retry_seconds=0.3)
    refusing = Server(tmp_path, **allowing.settings | {"webhook_networks": ""})
    receiver.statuses = [503] * 10
    with allowing, allowing.api() as api:
        spec = quick(api.upload(blobs()), webhook=receiver.url)
        job = api.run(spec)
        until(lambda: delivery(api, job)["last_error"])
    receiver.statuses, receiver.received = [], queue.Queue()

    with refusing, refusing.api() as api:
        until(lambda: "CLUSTERWISE_WEBHOOK_NETWORKS" in delivery(api, job)["last_error"])
        for url in (receiver.url, receiver.url.replace("localhost", "127.0.0.1")):
            assert api.post("/v1/jobs", json={**spec, "webhook": url}).json()["field"] == "webhook"
    assert receiver.received.empty()

    with allowing:
        assert json.loads(receiver.received.get(timeout=60)[2])["data"] == job
