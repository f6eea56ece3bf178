"""Survey platforms' bodies, and who may post them."""

import base64
import hashlib
import hmac
import json

import httpx
import pytest

from tests.intake.posts import formbricks, hook_on, publishable, rows, send

TYPEFORM = {
    "event_type": "form_response",
    "form_response": {
        "token": "t1",
        "submitted_at": "2024-05-01T10:00:00Z",
        "hidden": {"source": "mail"},
        "answers": [
            {"type": "number", "number": 4, "field": {"id": "x", "ref": "rating"}},
            {"type": "choice", "choice": {"label": "Agree"}, "field": {"id": "y", "ref": "mood"}},
            {
                "type": "choices",
                "choices": {"labels": ["Cat"], "other": "Yak"},
                "field": {"id": "z", "ref": "pets"},
            },
            {"type": "boolean", "boolean": False, "field": {"id": "again"}},
        ],
    },
}


@pytest.fixture(scope="module")
def platform(server):
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        yield client


@pytest.fixture
def hook(api):
    return hook_on(api, "")


def signed(secret, body):
    return {
        "Typeform-Signature": "sha256="
        + base64.b64encode(hmac.new(secret.encode(), body, hashlib.sha256).digest()).decode()
    }


def test_typeform(api, platform, hook):
    body, address = json.dumps(TYPEFORM).encode(), hook["urls"]["typeform"]
    assert platform.post(address, content=body, headers=signed("wrong", body)).status_code == 401
    assert platform.post(address, content=body + b" ", headers=signed(hook["token"], body)).status_code == 401
    assert rows(api, hook) == []
    for _ in "12":
        platform.post(address, content=body, headers=signed(hook["token"], body)).raise_for_status()
    assert rows(api, hook) == [
        {
            "response_id": "t1",
            "submitted_at": "2024-05-01T10:00:00Z",
            "response_finished": True,
            "source": "mail",
            "rating": 4,
            "mood": "Agree",
            "pets": "Cat; Yak",
            "again": False,
        }
    ]


def test_formbricks_sends_one_response_several_times(api, platform, hook):
    events = [
        {"event": "testEndpoint"},
        {"event": "responseCreated", "data": {"id": "r", "finished": False, "data": {"a": 1}}},
        {
            "event": "responseFinished",
            "data": {"id": "r", "finished": True, "data": {"a": 1, "date": "2024-01-01"}},
        },
        {"event": "responseUpdated", "data": {"id": "r", "finished": False, "data": {"a": 1}}},
    ]
    for event in events:
        platform.post(
            hook["urls"]["formbricks"], params={"token": hook["token"]}, json=event
        ).raise_for_status()
    assert rows(api, hook) == [{"response_id": "r", "a": 1, "response_finished": True, "date": "2024-01-01"}]


def test_kobotoolbox_names_a_submission_by_its_first_uuid(api, platform, hook):
    first = {"_uuid": "u1", "_id": 9, "meta/instanceID": "uuid:u1", "group/age": "31", "_attachments": []}
    for body in (first, {**first, "_uuid": "u2", "meta/rootUuid": "uuid:u1", "group/age": "32"}):
        platform.post(hook["urls"]["kobotoolbox"], auth=("kobo", hook["token"]), json=body).raise_for_status()
    assert rows(api, hook) == [{"response_id": "u1", "group/age": "32"}]
    assert api.get(hook["path"]).json()["columns"][1]["mean"] == 32


def test_a_hook_keeps_an_answer_that_cannot_be_read(api, platform):
    path = f"/v1/datasets/{api.upload('id,age' + chr(10) + chr(10).join(f'{n},30' for n in range(5)))['id']}"
    token = api.post(f"{path}/hook-token").json()["token"]
    platform.post(
        f"{path}/hooks/kobotoolbox", auth=("", token), json={"_uuid": "u", "age": "old"}
    ).raise_for_status()
    dataset = api.get(path).json()
    assert (dataset["n_rows"], "'old'" in dataset["columns"][1]["problem"]) == (6, True)


def test_a_token_opens_only_its_own_hooks_until_it_is_revoked(api, platform, hook):
    other = api.post("/v1/datasets").headers["location"]
    bearer, body = {"Authorization": f"Bearer {hook['token']}"}, {"a": 1}
    assert platform.post(hook["urls"]["surveyjs"], json=body, headers=bearer).status_code == 200
    assert platform.post(hook["urls"]["surveyjs"], json=body, auth=("a", "wrong")).status_code == 401
    assert platform.post(hook["urls"]["surveyjs"], json=body, headers=signed("", b"")).status_code == 401
    for path in (f"{other}/hooks/surveyjs", "/v1/datasets/none/hooks/surveyjs", f"{hook['path']}/rows"):
        assert platform.post(path, json=body, headers=bearer).status_code == 401
    api.delete(f"{hook['path']}/hook-token")
    assert platform.post(hook["urls"]["surveyjs"], json=body, headers=bearer).status_code == 401


def test_a_publishable_key_adds_but_neither_overwrites_nor_reads_nor_confirms_a_guess(api, hook):
    with publishable(api, hook) as browser:
        answers = {"response_id": "a", "grid": {"soup": 1, "pie": 2}}
        for body in (answers, {"grid": {"soup": 3}}):
            answer = browser.post(hook["urls"]["surveyjs"], json=body)
            assert (answer.status_code, answer.json()["n_rows"]) == (200, None)
        for address in (hook["urls"]["surveyjs"], f"{hook['path']}/rows"):
            right, wrong = (
                browser.post(address, json=guess) for guess in (answers, {**answers, "grid": {"soup": 5}})
            )
            assert (right.status_code, right.json()) == (409, wrong.json())
        assert browser.get(f"{hook['path']}/rows").status_code == 403
    assert [row["grid.soup"] for row in rows(api, hook)] == [1, 3]


def test_names_past_a_publishable_keys_share_of_columns_are_kept_in_one(api):
    hook = hook_on(api, "id,x\n" + "".join(f"{n},1\n" for n in range(60_000)))
    wide = {f"n{number}": number for number in range(750)}
    with publishable(api, hook) as browser:
        for respondent in "ab":
            browser.post(f"{hook['path']}/rows", json={"id": respondent, **wide}).raise_for_status()
    page = api.get(f"{hook['path']}/rows?cursor=60001").json()
    [row] = page["rows"]
    assert len(page["columns"]) == 140  # a 32nd of 4 GB, at 16 bytes a cell, and the one
    assert row | json.loads(row["other_answers"]) == row | wide


def test_a_response_is_stored_when_its_model_is_gone(api):
    hook = hook_on(api, "id,x\n" + "".join(f"{n},{n % 2 * 9 + n / 10}\n" for n in range(10)))
    spec = {"kind": "states", "evidence": "none", "states": {"method": "kmeans", "k": 2}}
    job = api.run({**spec, "dataset_id": hook["path"].rpartition("/")[2]})
    named = {"model_id": api.result(job)["states"]["model_id"]}
    with publishable(api, hook, **named) as browser:
        scored = browser.post(hook["urls"]["surveyjs"], params=named, json={"x": 9}).json()
        assert (scored["assignments"][0]["state"], scored["scoring_error"]) == ("State 2", None)
        api.delete(f"/v1/jobs/{job['id']}").raise_for_status()
        answers = [
            browser.post(hook["urls"]["surveyjs"], params=named, json={"x": 1}),
            api.post(hook["urls"]["kobotoolbox"], params=named, json={"_uuid": "u", "x": "2"}),
            api.post(f"{hook['path']}/rows", params=named, json={"id": "z", "x": 3}),
        ]
    for answer in answers:
        assert (answer.status_code, answer.json()["added"], answer.json()["assignments"]) == (200, 1, None)
        assert "There is no model" in answer.json()["scoring_error"]
    assert [row["x"] for row in rows(api, hook)[-3:]] == ["1", "2", "3"]


def test_the_latest_event_wins_in_any_order(api):
    events = [
        formbricks("r", minute=0, q=1),
        formbricks("r", minute=1, q=2),
        formbricks("r", minute=2, finished=True, q=3),
        formbricks("r", minute=3, finished=True, q=4),
    ]
    hook = hook_on(api, "")
    for number, order in enumerate([(1, 0), (2, 1, 0), (0, 3, 2, 1), (1, 2, 3)]):
        for place in order:
            send(
                api,
                hook,
                "formbricks",
                events[place] | {"data": events[place]["data"] | {"id": f"r{number}"}},
            )
    assert [(row["q"], row["response_finished"]) for row in rows(api, hook)] == [
        (2, False),
        (3, True),
        (4, True),
        (4, True),
    ]


def test_a_partial_typeform_response_says_so_and_never_replaces_the_whole(api, hook):
    answers = [{"type": "number", "number": 1, "field": {"ref": "rating"}}]
    partial = {"event_type": "form_response_partial", "form_response": {"token": "t1", "answers": answers}}
    seen = []
    for body in (partial, TYPEFORM, partial):
        send(api, hook, "typeform", body)
        seen += [(row["rating"], row["response_finished"]) for row in rows(api, hook)]
    assert seen == [(1, False), (4, True), (4, True)]


def test_a_response_keeps_its_row_when_its_hidden_id_comes_late(api):
    hook = hook_on(api, "id,a\nx,1\n")
    for minute, answers in enumerate([{"a": 5}, {"a": 5, "id": "z"}, {"a": 6}]):
        send(api, hook, "formbricks", formbricks("r", minute, **answers))
    assert api.post(f"{hook['path']}/rows", json={"id": "z", "b": 1}).json()["updated"] == 1
    assert [(row["id"], row["a"], row["b"]) for row in rows(api, hook)] == [("x", "1", None), ("z", "6", 1)]


@pytest.mark.parametrize(
    ("upload", "kept"), [("id,week,a\nx,1,1\n", ["1", "2", "3"]), ("id,a\nx,1\n", ["2", "3"])]
)
def test_a_response_fills_an_uploaded_row_but_never_overwrites_another_response(api, upload, kept):
    hook = hook_on(api, upload)
    for response, answer in [("r1", 2), ("r2", 3), ("r1", 2)]:
        send(api, hook, "formbricks", formbricks(response, id="x", a=answer))
    assert [row["a"] for row in rows(api, hook)] == kept


def test_a_hook_gives_no_key_to_a_dataset_that_has_none(api):
    hook = hook_on(api, "a\n1\n")
    assert [send(api, hook, "kobotoolbox", {"_uuid": "u", "a": "2"})["added"] for _ in "12"] == [1, 0]
    assert api.post(f"{hook['path']}/rows", json={"a": 3}).json()["added"] == 1


def test_questions_named_like_ids_or_platform_fields_are_answers(api, hook):
    for number in range(2):
        send(api, hook, "surveyjs", {"id": "passport", "n": number})
    send(api, hook, "formbricks", formbricks("r", updated_at="last year", N=1, n=2))
    found = rows(api, hook)
    assert [row["id"] for row in found] == ["passport", "passport", None]
    assert (found[2]["answer_updated_at"], found[2]["N"], found[2]["n"]) == ("last year", 1, 2)


def test_formbricks_keeps_the_contact_the_language_and_the_order_of_clicks(api, hook):
    for response, pets in [("r1", ["Yak", "Cat"]), ("r2", ["Cat", "Yak"])]:
        event = formbricks(response, pets=pets, language="Dutch")
        event["data"] |= {"language": "de", "contact": {"id": "c", "userId": f"user-{response}"}}
        send(api, hook, "formbricks", event)
    first, second = rows(api, hook)
    assert (first["userId"], first["user_language"], first["language"]) == ("user-r1", "de", "Dutch")
    assert first["pets"] == second["pets"] == "Cat; Yak"
    assert json.loads(first["answer_order"]) == {"pets": ["Yak", "Cat"]}


def test_kobotoolbox_with_chosen_fields_and_numbered_choices(api, hook):
    chosen = {"crops": "101 102", "phone": "0712 345 678", "plots": [{"plots/soil": "1 2"}]}
    bodies = [chosen, chosen, chosen | {"_id": 7}, chosen | {"_id": 7}]
    assert [send(api, hook, "kobotoolbox", body)["added"] for body in bodies] == [1, 1, 1, 0]
    assert list(rows(api, hook)[0].values())[1:] == ["101; 102", "0712 345 678", "1; 2"]
