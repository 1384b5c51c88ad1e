"""Firefox, driven over WebDriver BiDi. Playwright can only drive its own build of it."""

import asyncio
import json
import os
import re
import subprocess
import time
from contextlib import contextmanager

import aiohttp
from support.pages import program

# It looks up no name, so it reaches the loopback address alone, and nothing of its own is on.
QUIET = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.update.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
}


class Tab:
    """One tab. `problems` holds the errors that its pages logged."""

    def __init__(self, run, socket):
        self._run, self._socket, self._sent, self.problems = run, socket, 0, []
        self._command("session.new", capabilities={})
        self._command("session.subscribe", events=["log.entryAdded"])
        self._id = self._command("browsingContext.create", type="tab")["context"]
        size = {"width": 1280, "height": 720}
        self._command("browsingContext.setViewport", context=self._id, viewport=size)

    def _command(self, method, **params):
        self._sent += 1
        self._run(self._socket.send_json({"id": self._sent, "method": method, "params": params}))
        while (reply := self._run(self._socket.receive_json(timeout=120))).get("id") != self._sent:
            if reply.get("params", {}).get("level") == "error":
                self.problems.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def goto(self, url):
        self._command("browsingContext.navigate", context=self._id, url=url, wait="complete")

    def evaluate(self, expression):
        script = {"expression": f"JSON.stringify({expression} ?? null)", "awaitPromise": False}
        found = self._command("script.evaluate", target={"context": self._id}, **script)
        assert found["type"] == "success", found
        return json.loads(found["result"]["value"])

    def texts(self, selector):
        """Return the text of each element that matches, once there is one."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})].map((e) => e.textContent)"
        return self.until(lambda: self.evaluate(found))

    def until(self, found):
        deadline = time.monotonic() + 60
        while not (value := found()):
            assert time.monotonic() < deadline, self.evaluate("document.body.innerText")
            time.sleep(0.1)
        return value

    def click(self, selector):
        self.texts(selector)
        element = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"({element}.focus(), {element}.click())")

    def type(self, text):
        actions = [{"type": way, "value": key} for key in text for way in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": actions}
        self._command("input.performActions", context=self._id, actions=[keyboard])


@contextmanager
def firefox(profile):
    """Yield a tab of a new Firefox, whose profile and downloads are in the folder `profile`."""
    downloads = {"browser.download.folderList": 2, "browser.download.dir": str(profile)}
    lines = [f'user_pref("{k}", {json.dumps(v)});\n' for k, v in (QUIET | downloads).items()]
    (profile / "user.js").write_text("".join(lines))
    command = [program("firefox-esr", "firefox"), "--headless", "--no-remote", "--profile", profile]
    command += ["--remote-debugging-port", "0"]
    environment = os.environ | {"HOME": str(profile), "MOZ_CRASHREPORTER_DISABLE": "1"}
    log = profile / "firefox.log"

    async def connect():
        session = aiohttp.ClientSession()
        return session, await session.ws_connect(f"{address[0]}/session")

    with (
        log.open("wb") as file,
        subprocess.Popen(command, env=environment, stdout=file, stderr=file) as process,
        asyncio.Runner() as runner,
    ):
        try:
            deadline = time.monotonic() + 120
            while not (address := re.search(r"ws://127\.0\.0\.1:\d+(?=\s)", log.read_text())):
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            session, socket = runner.run(connect())
            try:
                yield Tab(lambda step: runner.get_loop().run_until_complete(step), socket)
            finally:
                runner.run(socket.close())
                runner.run(session.close())
        finally:
            process.terminate()
