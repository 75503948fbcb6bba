import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from ridgeline.inputs.images import encode

MARKUP = '<img src=x onerror="document.title=1">/ä'


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        offline = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        yield browser.new_page(viewport={"width": 1280, "height": 800})
        browser.close()


def test_the_demo_page_searches_compares_and_enrols_with_nothing_from_outside(page, serving, fingers, tmp_path):
    asked, errors = [], []
    page.on("request", lambda request: asked.append(request.url.removeprefix("blob:")))
    page.on("pageerror", lambda error: errors.append(error))
    expect.set_options(timeout=30_000)
    with serving("demo", "--subjects", 20, "--serve", environment={"RIDGELINE_TOKEN": ""}) as client:
        page.goto(f"{client.base_url}/#{client.token}")
        expect(page.locator("#size")).to_contain_text("20 subjects · 40 prints")
        assert client.token not in page.url

        page.locator("#samples button").nth(1).click()
        expect(page.locator("#verdict")).to_have_text("Match: g0-0000001")
        expect(page.locator("#candidates td:last-child")).to_contain_text(["yes", "no", "no"])
        page.wait_for_function("() => document.querySelector('#comparison img').naturalWidth > 1000")
        expect(page.locator("#size")).to_contain_text("p50")
        page.screenshot(path=os.environ.get("RIDGELINE_SCREENSHOT", tmp_path / "page.png"))

        def give(data):
            page.set_input_files("#files", {"name": "print.png", "mimeType": "image/png", "buffer": data})

        give(encode(fingers[0][0]))
        expect(page.locator("#verdict")).to_have_text("No match")
        page.fill("#subject", MARKUP)
        page.get_by_role("button", name="Enrol this print").click()
        expect(page.locator("#verdict")).to_have_text(f"Enrolled: {MARKUP}")
        dropped = page.evaluate_handle(
            "bytes => { const t = new DataTransfer(); t.items.add(new File([new Uint8Array(bytes)], 'a')); return t }",
            list(encode(fingers[0][1])),
        )
        page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
        expect(page.locator("#verdict")).to_have_text(f"Match: {MARKUP}")
        expect(page.locator("figcaption")).to_contain_text(f"Right: {MARKUP}")
        give(b"text")
        expect(page.locator("#remark")).to_contain_text("not an image")
        expect(page.locator("#candidates")).to_be_hidden()
        assert page.title() == "Ridgeline"

        page.goto(f"{client.base_url}/docs")
        expect(page.get_by_text("/v1/identify").first).to_be_visible()
    assert not errors and all(url.startswith((str(client.base_url), "data:")) for url in asked)
