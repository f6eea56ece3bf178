"""What a user does in the console."""

from urllib.parse import parse_qs, urlencode, urlsplit

from playwright.sync_api import expect


def visit(page, api, **place):
    key = api.headers["Authorization"].removeprefix("Bearer ")
    page.goto(f"{api.base_url.join('/')}#{urlencode({'key': key, **place})}")


def place(page, part):
    return parse_qs(urlsplit(page.url).fragment)[part][0]


def press(within, name, role="button"):
    within.get_by_role(role, name=name, exact=True).click()


def unfold(page, title):
    page.locator("summary").get_by_text(title, exact=True).click()


def arrive(page, title):
    expect(page.locator("h1")).to_have_text(title)


def upload(page, api, content, name="people.csv"):
    visit(page, api)
    content = content if isinstance(content, bytes) else content.write_csv().encode()
    page.locator("input[type=file]").set_input_files(
        {"name": name, "mimeType": "text/csv", "buffer": content}
    )
    arrive(page, "Check the columns")


def submitted(page, name):
    """Presses a button that starts a job, which the server must accept, and gives the job."""
    with page.expect_response(lambda r: r.request.method == "POST" and "/v1/jobs" in r.url) as answer:
        press(page, name)
    assert answer.value.status == 202, answer.value.text()
    return answer.value.json()


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=name).click()
    return download.value.path()
