import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def browser():
    if shutil.which("chromium") is None:
        pytest.skip("needs chromium on PATH")
    from pilot import chromium

    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Return a function that opens a tab. No tab may have an error, or ask another server."""
    from pilot import LAPTOP, PATIENCE

    context, faults = browser.new_context(viewport=LAPTOP), []
    context.set_default_timeout(1000 * PATIENCE)
    context.add_init_script(
        "WebSocket = class extends WebSocket { constructor(to) { window.link = super(to); } };"
    )

    def open_tab(url):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "WebSocket" in said.text or faults.append(said.text))
        page.on("request", lambda asked: asked.url.startswith(url) or faults.append(asked.url))
        page.goto(url)
        return page

    yield open_tab
    context.close()
    assert faults == []


@pytest.fixture
def look():
    """Return a function that saves a screenshot, if PLANRL_SCREENSHOTS names a folder for them."""

    def save(page, name):
        if folder := os.environ.get("PLANRL_SCREENSHOTS"):
            page.wait_for_timeout(300)
            page.screenshot(path=Path(folder, f"{name}.png"))

    return save
