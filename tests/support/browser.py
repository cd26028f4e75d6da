"""A real Chromium. Import `chromium` and `visit` into a conftest to use them."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

import pytest

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def launch():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def aside(work, *arguments, **named):
    """Call it in another thread: while a browser lives, `asyncio.run` cannot be used in this."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work, *arguments, **named).result()


@pytest.fixture(scope="module")
def chromium():
    if not (find_chromium() and find_spec("playwright")):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("needs chromium on PATH and the playwright package")
    with launch() as browser:
        yield browser


@pytest.fixture
def visit(chromium):
    """`visit(url, **context_options)` gives a page. Any error in it fails the test.

    So do a dialog and a request to another origin. A test that expects some clears `page.errors`.
    """
    pages = []

    def open_page(url, **options):
        context = stack.enter_context(chromium.new_context(**options))
        page = context.new_page()
        page.set_default_timeout(30_000)
        page.errors = errors = []
        home = url if url.startswith("file:") else "/".join(url.split("/")[:3]) + "/"

        def on_request(request):
            if not request.url.startswith(home.partition("#")[0]):
                errors.append(f"a request to {request.url}")

        page.on("request", on_request)
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("dialog", lambda dialog: (errors.append("a dialog"), dialog.dismiss()))
        page.on("console", lambda said: said.type == "error" and errors.append(said.text))
        pages.append(page)
        page.goto(url)
        return page

    with ExitStack() as stack:
        yield open_page
        assert [error for page in pages for error in page.errors] == []
