"""A real browser, and a workspace of its own for each test."""

import secrets
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 180_000  # a first job may have kernels to compile
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, server):
    """Fails the test on a script error, a dialog, a breach of the page's policy or a request elsewhere."""
    faults, own = [], (server.url, "blob:", "data:", "file:")
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        yield page
    assert faults == []


@pytest.fixture(scope="session")
def operator(server):
    with server.api(server.new_key(scope="operator")) as client:
        yield client


@pytest.fixture
def own(server, operator):
    """A client with a full key of an empty workspace."""
    workspace = operator.post("/v1/workspaces", json={"id": secrets.token_hex(4)}).json()["id"]
    with server.api(
        operator.post("/v1/keys", json={"scope": "full", "workspace_id": workspace}).json()["secret"]
    ) as client:
        yield client
