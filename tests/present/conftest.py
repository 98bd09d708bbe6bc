import shutil

import pytest

import hitmiss as hm

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    if BROWSER is None:
        pytest.skip("There is no Chromium on the PATH, so the report is not tested in a browser.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a result's report, or a written one. The test fails on any console message, dialog or request."""
    pages, trouble = [], []

    def check_request(request):
        if not (request.is_navigation_request() or request.url.startswith("data:")):
            trouble.append(request)

    def open_report(result, reader=None, **options):
        pages.append(page := browser.new_page(**reader or {}))
        page.set_default_timeout(10_000)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", check_request)
        path = result if hasattr(result, "as_uri") else hm.report(result, tmp_path / "report.html", **options)
        page.goto(path.as_uri())
        return page

    yield open_report
    for page in pages:
        page.close()
    assert trouble == []
