import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from ridgeline.inputs.images import encode

TOKENS = {"RIDGELINE_TOKEN": "full-token", "RIDGELINE_SEARCH_TOKEN": "search-token"}


class Running:
    """A `ridgeline` command that goes on in the background."""

    def __init__(self, *arguments, under=(), environment=TOKENS):
        line = map(str, (*under, Path(sys.executable).with_name("ridgeline"), *arguments, "--json"))
        self.process = subprocess.Popen(list(line), stdout=subprocess.PIPE, env=os.environ | environment)

    def line(self):
        return json.loads(self.process.stdout.readline())

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def kill(self):
        """It and all that it started, at once, as when a machine fails."""
        with suppress(psutil.NoSuchProcess):
            for each in (psutil.Process(self.process.pid), *self.descendants()):
                with suppress(psutil.NoSuchProcess):
                    each.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.kill()
        self.process.stdout.close()
        self.process.wait()


@pytest.fixture(scope="session")
def running():
    return Running


@pytest.fixture(scope="session")
def serving():
    """Gives a client with the full token. Its `server` is the process."""

    @contextmanager
    def serve(*arguments, verify=True, **options):
        with Running(*arguments, "--port", 0, **options) as server:
            while "url" not in (announced := server.line()):
                pass
            url, token = announced["url"].replace("0.0.0.0", "127.0.0.1"), announced["token"] or "full-token"
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False, verify=verify) as client:
                client.server, client.token = server, token
                yield client

    return serve


@pytest.fixture(scope="session")
def upload(labelled):
    return lambda *names: [("image", (f"{name}.png", (labelled / f"{name}.png").read_bytes())) for name in names]


@pytest.fixture(scope="module")
def browser(request):
    """Debian's Chromium or Firefox, which can look up no name."""
    if not (program := shutil.which({"firefox": "firefox-esr"}.get(request.param, request.param))):
        pytest.skip(f"needs {request.param}")
    options = {
        "chromium": {
            "args": ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        },
        "firefox": {
            "channel": "moz-firefox",
            "firefox_user_prefs": {"network.dns.disabled": True, "network.proxy.type": 0},
        },
    }
    with sync_playwright() as playwright:
        launched = getattr(playwright, request.param).launch(executable_path=program, **options[request.param])
        yield launched
        launched.close()


@pytest.fixture
def desk_at(browser, fingers):
    """Opens the page of a service. The test fails if a script does, or if the page asks for anything from elsewhere."""
    page, asked, errors, own = browser.new_page(viewport={"width": 1280, "height": 800}), [], [], ["data:"]
    page.on("request", lambda request: asked.append(request.url.removeprefix("blob:")))
    page.on("pageerror", lambda error: errors.append(error))
    page.add_init_script(FAULTY_NETWORK)
    expect.set_options(timeout=30_000)

    def open_page(client, token=None):
        own.append(str(client.base_url))
        page.goto(f"{client.base_url}/#{token or client.token}")
        return Desk(page, fingers)

    yield open_page
    page.close()
    assert not errors and all(url.startswith(tuple(own)) for url in asked)


FAULTY_NETWORK = """{
    const send = window.fetch;
    window.fetch = async (url, options) => {
        const answer = await send(url, options);
        if (window.held && String(url).endsWith(held.route)) await held.promise;
        if (window.lost && String(url).endsWith(lost.route) && lost.count-- > 0) throw new TypeError("Failed to fetch");
        return answer;
    };
}"""


class Desk:
    """The page, as an operator uses it."""

    def __init__(self, page, fingers):
        self.page, self._fingers = page, fingers
        self.find = page.locator(".desk:not([hidden])").locator
        self.heading = self.find("h2").first

    def go(self, name):
        self.page.locator("nav").get_by_role("button", name=name).click()

    def press(self, name):
        self.find("button", has_text=name).first.click()

    def confirm(self, **typed):
        for name, value in typed.items():
            self.page.locator(f"dialog [name={name}]").fill(value)
        self.page.locator("dialog button").first.click()

    def choose(self, *images):
        contents = [each if isinstance(each, bytes) else encode(each) for each in images]
        files = [{"name": f"{n}.png", "mimeType": "image/png", "buffer": each} for n, each in enumerate(contents)]
        self.find("input[type=file]").set_input_files(files)
        expect(self.find(".files li")).to_have_count(len(files))

    def enrol(self, subject, *images, positions=(), clicks=1):
        if images:
            self.choose(*images)
        for number, position in enumerate(positions):
            self.find("select").nth(number).select_option(label=position)
        self.find("[name=subject]").fill(subject)
        self.find("form button").click(click_count=clicks)

    def picture(self):
        expect(shown := self.find("figure img")).to_be_visible()
        return shown

    def hold(self, route):
        """Answers to this route wait until they are released."""
        self.page.evaluate("route => { window.held = { route, ...Promise.withResolvers() } }", route)

    def release(self):
        self.page.evaluate("() => { held.resolve(); window.held = null }")

    def lose_answers(self, route, count):
        self.page.evaluate("lost => { window.lost = lost }", {"route": route, "count": count})

    def work_a_day(self, name):
        """Enrol a person, verify them, meet them again under another id, decide that case, correct and erase them."""
        (right, right_again), (left, left_again) = self._fingers[50:52]
        self.go("Enrol")
        self.enrol(name, right, left, positions=("right index", "left index"))
        expect(self.heading).to_have_text(f"Enrolled: {name}")
        self.enrol("again", right_again, positions=("right index",))
        expect(self.heading).to_have_text("Refused: again")
        self.press("Enrol anyway")
        self.press("was opened")
        expect(self.find(".sides h3")).to_have_text(sorted([name, "again"]))
        self.picture()
        self.press(f"keep {name}")
        self.confirm(reason="one person")
        expect(self.heading).to_contain_text("is closed: same")
        expect(self.find(".list")).not_to_contain_text("again")

        self.go("Verify")
        self.choose(left_again)
        for claimed, verdict in (("004", "No match"), (name, "Verified")):
            self.find("[name=subject]").fill(claimed)
            self.press("Verify claim")
            expect(self.heading).to_have_text(f"{verdict}: {claimed}")
        self.go("Search")
        self.choose(left_again)
        expect(self.heading).to_have_text(f"Match: {name}")
        self.press("Record")
        expect(self.find(".record select")).to_have_count(3)
        self.picture()
        self.find(".record select").nth(1).select_option(label="left middle")
        self.confirm(reason="misfiled")
        expect(self.find(".viewer button", has_text="left middle")).to_be_visible()
        self.find(".record td button").first.click()
        self.confirm(reason="blurred")
        expect(self.find(".record select")).to_have_count(2)
        self.press("Erase subject")
        self.confirm()
        expect(self.find(".verdict")).to_contain_text("Receipt")
