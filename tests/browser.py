"""Real browsers. A test module imports the `page` fixture, for Chromium, and skips where its browser is absent."""

import json
import shutil
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

DESK, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def page():
    """Playwright holds an event loop while it runs, so it lasts for one test only. A script's error fails that test."""
    with chromium() as browser:
        tab, errors = browser.new_page(viewport={"width": 1200, "height": 900}), []
        tab.on("pageerror", lambda error: errors.append(str(error)))
        yield tab
    assert not errors


@contextmanager
def firefox(profile, url):
    """Opens the address in stock Firefox, and gives a function that evaluates a script there.

    Playwright drives only its own build of Firefox, so this speaks WebDriver BiDi.
    """
    client = pytest.importorskip("websockets.sync.client")
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        pytest.skip("Firefox is not installed")
    profile.mkdir()
    # A new profile would call Mozilla's services, and a test must stay on this machine.
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);\nuser_pref("network.proxy.type", 0);\n')
    command = [path, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    with ExitStack() as stack:
        process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        stack.callback(process.kill)
        address = next(line.split()[-1] for line in process.stderr if "WebDriver BiDi listening" in line)
        socket = stack.enter_context(client.connect(f"{address}/session", proxy=None))

        def send(method, **params):
            socket.send(json.dumps({"id": 1, "method": method, "params": params}))
            reply = json.loads(socket.recv(timeout=120))
            assert reply["type"] == "success", reply
            return reply["result"]

        def evaluate(script):
            outcome = send("script.evaluate", expression=script, target={"context": tab}, awaitPromise=True)
            assert outcome["type"] == "success", outcome
            return outcome["result"].get("value")

        send("session.new", capabilities={})
        tab = send("browsingContext.create", type="tab")["context"]
        send("browsingContext.setViewport", context=tab, viewport=PHONE)
        send("browsingContext.navigate", context=tab, url=url, wait="complete")
        yield evaluate
