"""Datasets with a hook, and what platforms send to them."""

from tests.servers import Api


def hook_on(api, upload):
    path = api.post("/v1/datasets", content=upload).raise_for_status().headers["location"]
    return {"path": path, **api.post(f"{path}/hook-token").json()}


def rows(api, hook, **query):
    return api.get(f"{hook['path']}/rows", params=query).raise_for_status().json()["rows"]


def send(api, hook, platform, body):
    return api.post(hook["urls"][platform], auth=("", hook["token"]), json=body).raise_for_status().json()


def publishable(api, hook, **more):
    asked = {"scope": "publishable", "dataset_id": hook["path"].rpartition("/")[2], **more}
    return Api(api.base_url, api.post("/v1/keys", json=asked).raise_for_status().json()["secret"])


def formbricks(response, /, minute=0, finished=False, **answers):
    data = {"id": response, "finished": finished, "updatedAt": f"2026-01-01T10:{minute:02}:00.000Z"}
    return {"event": "responseFinished" if finished else "responseUpdated", "data": data | {"data": answers}}
