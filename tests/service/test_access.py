import re
import socket
import time

import httpx
import pytest

from tests.service.samples import blobs, quick

OPEN = {"/healthz", "/readyz"}
# Operations that change nothing, though they are not GETs; and GETs that show a secret.
READING = {"assign_rows", "sign_links"}
SECRET = {"get_webhook_secret", "list_keys", "list_workspaces"}


@pytest.fixture(scope="module")
def things(api):
    dataset = api.upload(blobs())
    job = api.run(quick(dataset))
    return {
        "dataset_id": dataset["id"],
        "job_id": job["id"],
        "model_id": api.result(job)["states"]["model_id"],
    }


@pytest.fixture(scope="module")
def keys(server, api, things):
    return {
        "read": server.new_key(scope="read"),
        "operator": server.new_key(scope="operator"),
        "foreign": server.new_key(workspace="another"),
        "publishable": server.new_key(
            scope="publishable", dataset=things["dataset_id"], model=things["model_id"]
        ),
        "elsewhere": server.new_key(scope="publishable", dataset=api.upload(blobs(9))["id"]),
    }


def status_without_body(server, method, path, key):
    """Promises a body and sends none, so a route that reads it first never answers."""
    header = f"Authorization: Bearer {key}\r\n" if key else ""
    request = f"{method} {path} HTTP/1.1\r\nHost: test\r\n{header}Content-Length: 100\r\n\r\n"
    with socket.create_connection(("127.0.0.1", server.settings["port"]), timeout=30) as connection:
        connection.sendall(request.encode())
        return int(connection.recv(100).split()[1])


def test_every_route_refuses_whoever_may_not_use_it_before_reading_the_body(server, api, things, keys):
    operations = [
        (method.upper(), pattern, operation)
        for pattern, methods in api.get("/openapi.json").json()["paths"].items()
        for method, operation in methods.items()
        if pattern not in OPEN
    ]
    assert len(operations) > 25
    for method, pattern, operation in operations:
        path = re.sub(r"\{(\w+)(:\w+)?\}", lambda name: things.get(name[1], "typeform"), pattern)
        expected = {None: 401, "cw_wrong": 401, keys["elsewhere"]: 403}
        if any(name in pattern for name in things):
            expected[keys["foreign"]] = 404
        if pattern.startswith(("/metrics", "/v1/workspaces")):
            expected[keys["foreign"]] = 403
        if not pattern.startswith(("/metrics", "/v1/workspaces", "/v1/key")):
            expected[keys["operator"]] = 403
        name = operation["operationId"]
        if name in SECRET or (method != "GET" and name not in READING):
            expected[keys["read"]] = 403
        if not (method == "POST" and re.search(r"/(rows|assign|hooks/.*)$", pattern)):
            expected[keys["publishable"]] = 403
        got = {key: status_without_body(server, method, path, key) for key in expected}
        assert got == expected, f"{method} {pattern}"
        assert operation["security"]


def test_another_workspace_sees_and_uses_nothing(server, things, keys):
    with server.api(keys["foreign"]) as other:
        assert [other.get(f"/v1/{kind}").json()["items"] for kind in ("datasets", "jobs", "models")] == [
            []
        ] * 3
        outcomes = {"kind": "outcomes", "job_id": things["job_id"], "outcomes": ["x1"]}
        for spec in (quick({"id": things["dataset_id"]}), outcomes):
            assert other.post("/v1/jobs", json=spec).status_code == 404
        own = other.upload(blobs(9))["id"]
        assert other.get(f"/v1/models/{things['model_id']}/scores/{own}").status_code == 404
        posted = other.post(
            f"/v1/datasets/{own}/rows?model_id={things['model_id']}", json={"rows": [{"id": "a"}]}
        )
        assert (posted.json()["assignments"], "no model" in posted.json()["scoring_error"]) == (None, True)


def test_each_scope_can_do_its_own_work(server, api, things, keys):
    rows, assign = f"/v1/datasets/{things['dataset_id']}/rows", f"/v1/models/{things['model_id']}/assign"
    answers = {"x1": 0, "x2": 0, "x3": 0}
    with server.api(keys["read"]) as reader, server.api(keys["publishable"]) as public:
        assert reader.get(f"/v1/jobs/{things['job_id']}/result").is_success
        assert public.post(assign, json={"rows": [answers]}).json()["assignments"][0]["state"] == "State 1"
        assert public.post(rows, json={"rows": [{"id": "new", **answers}]}).is_success
        public.post(rows, json={"rows": [{"id": "p1", **answers}]})
    kept = api.table(api.run(quick({"id": things["dataset_id"]})), "observations", include="all")
    assert (kept.height, kept.filter(id="p1")["x1"].item()) == (91, blobs()["x1"][1])


def test_a_link_opens_one_job_until_it_expires(server, api, things):
    job, other = things["job_id"], api.submit(quick({"id": things["dataset_id"]}))["id"]
    links, brief = (api.post(f"/v1/jobs/{job}/links?seconds={seconds}").json() for seconds in (600, 1))
    key_id, expires, signature = links["token"].split(".")
    refused = [
        f"/v1/jobs/{other}/events?token={links['token']}",
        f"/v1/jobs/{job}/tables/observations?token={links['token']}",
        f"/v1/jobs/{job}/events?token={key_id}.{int(expires) + 1}.{signature}",
        f"/v1/jobs/{job}/events?token=é",
        brief["events"],
    ]
    with httpx.Client(base_url=server.url, trust_env=False, timeout=120) as browser:
        assert '"succeeded"' in browser.get(links["events"]).text
        assert browser.get(links["report"]).is_success
        time.sleep(1)
        assert [browser.get(path).status_code for path in refused] == [401] * len(refused)


def test_a_revoked_key_and_its_links_stop_at_once(server, things):
    with server.api(server.new_key(name="short-lived")) as client:
        links = client.post(f"/v1/jobs/{things['job_id']}/links").json()
        key_id = next(
            line for line in server.cli("keys", "list").stdout.splitlines() if "short-lived" in line
        )
        assert server.cli("keys", "revoke", key_id.split()[0]).returncode == 0
        assert client.get("/v1/jobs").status_code == 401
        assert client.get(links["events"]).status_code == 401


def test_keys_are_neither_stored_nor_logged(server, keys):
    stored = (
        b"".join(path.read_bytes() for path in server.settings["data_dir"].iterdir()) + server.log().encode()
    )
    assert not [key for key in (server.key, *keys.values()) if key.encode() in stored]


def test_only_a_full_key_is_shown_the_webhook(server, api, things, keys):
    webhook = f"http://user:PASSWORD@127.0.0.1:{server.settings['port']}/healthz?secret=TOKEN"
    job = api.run(quick({"id": things["dataset_id"]}, webhook=webhook))
    assert job["spec"]["webhook"] == job["given_spec"]["webhook"] == webhook
    token = api.post(f"/v1/jobs/{job['id']}/links").json()["token"]
    ends = ("", "/events", "/result", "/report", "/webhook", f"/events?token={token}")
    with server.api(keys["read"]) as reader:
        for path in ("/v1/jobs", *(f"/v1/jobs/{job['id']}{end}" for end in ends)):
            assert not re.search("PASSWORD|TOKEN", reader.get(path).raise_for_status().text), path


def test_a_full_key_makes_and_revokes_only_lesser_keys_of_its_own_workspace(server, api, keys):
    made = api.post("/v1/keys", json={"scope": "read", "name": "dashboard"}).json()
    own = api.get("/v1/key").json()
    with server.api(made["secret"]) as reader, server.api(keys["foreign"]) as other:
        assert reader.get("/v1/key").json() | {"secret": made["secret"]} == made
        assert (made["scope"], made["workspace_id"], made["name"]) == ("read", "default", "dashboard")
        assert made["id"] in api.get("/v1/keys").text and made["id"] not in other.get("/v1/keys").text
        refused = [
            api.post("/v1/keys", json={"scope": "full"}),
            api.post("/v1/keys", json={"scope": "read", "workspace_id": "another"}),
            api.get("/v1/keys?workspace_id=another"),
            api.delete(f"/v1/keys/{own['id']}"),
            other.delete(f"/v1/keys/{made['id']}"),
        ]
        assert [answer.status_code for answer in refused] == [403, 403, 403, 403, 404]
        assert api.delete(f"/v1/keys/{made['id']}").status_code == 204
        assert reader.get("/v1/key").status_code == 401


def test_a_full_key_neither_sees_nor_revokes_an_operators(server, api, keys):
    with server.api(keys["operator"]) as operator:
        key_id = operator.get("/v1/key").json()["id"]
        assert key_id in operator.get("/v1/keys").text
        for query in ("", "?workspace_id=default"):
            scopes = {key["scope"] for key in api.get(f"/v1/keys{query}").json()["items"]}
            assert "read" in scopes and "operator" not in scopes
        assert api.delete(f"/v1/keys/{key_id}").status_code == 404
        assert operator.delete(f"/v1/keys/{key_id}").status_code == 403
        assert operator.get("/v1/key").status_code == 200


def test_an_operator_makes_and_deletes_a_workspace(server, keys):
    with server.api(keys["operator"]) as operator:
        wanted = {"scope": "full", "workspace_id": "acme"}
        assert operator.post("/v1/keys", json=wanted).status_code == 404
        made = [operator.post("/v1/workspaces", json={"id": "acme"}).status_code for _ in range(2)]
        assert made == [201, 409]
        with server.api(operator.post("/v1/keys", json=wanted).json()["secret"]) as acme:
            acme.run(quick(acme.upload(blobs())))
            assert operator.delete("/v1/workspaces/acme").status_code == 204
            assert acme.get("/v1/jobs").status_code == 401
        assert "acme" not in operator.get("/v1/workspaces").text
        operator.post("/v1/workspaces", json={"id": "acme"})
        with server.api(operator.post("/v1/keys", json=wanted).json()["secret"]) as anew:
            assert anew.get("/v1/datasets").json()["items"] == anew.get("/v1/jobs").json()["items"] == []
        assert operator.delete("/v1/workspaces/default").status_code == 409


def test_a_page_and_its_key_follow_an_alias_to_the_next_model(server, api, keys):
    def model(labels):
        return api.post("/v1/models", json={"centres": [{"a": 0}, {"a": 9}], "labels": labels}).json()["id"]

    first, second, dataset = model(["Low", "High"]), model(["Few", "Many"]), api.upload("id,a\nx,1\n")["id"]
    assert api.put("/v1/aliases/segments", json={"model_id": first}).json()["model_id"] == first
    key = api.post("/v1/keys", json={"scope": "publishable", "dataset_id": dataset, "model_id": "segments"})
    with server.api(key.json()["secret"]) as page, server.api(keys["foreign"]) as other:

        def segments(person):
            row = {"id": person, "a": 8}
            answers = (
                page.post("/v1/models/segments/assign", json={"rows": [row]}),
                page.post(f"/v1/datasets/{dataset}/rows?model_id=segments", json=row),
                page.post(
                    f"/v1/datasets/{dataset}/hooks/surveyjs?model_id=segments", json=row | {"id": person * 2}
                ),
            )
            return {answer.json()["assignments"][0]["state"] for answer in answers}

        assert segments("p") == {"High"}
        api.put("/v1/aliases/segments", json={"model_id": second})
        assert page.post(f"/v1/models/{first}/assign", json={"rows": [{"a": 1}]}).status_code == 403
        api.delete(f"/v1/models/{first}")
        assert segments("q") == {"Many"}
        assert other.get("/v1/models/segments").status_code == 404
        assert other.put("/v1/aliases/theirs", json={"model_id": second}).status_code == 404
    assert api.put(f"/v1/aliases/{first}", json={"model_id": second}).status_code == 422
    assert {alias["name"]: alias["model_id"] for alias in api.get("/v1/aliases").json()["items"]}[
        "segments"
    ] == second
    assert api.delete("/v1/aliases/segments").status_code == 204
    assert api.get("/v1/models/segments").status_code == 404
