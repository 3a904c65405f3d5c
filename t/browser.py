"""An owner's journey through the console, in Chromium. Start it with scripts/check-console."""

import base64
import contextlib
import json
import math
import os
import shutil
import sys
import time
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from demo import HEALTH, MANAGER, RATE_LIMIT, RESOURCES, Demo
from harness import Answer, Receiver, Workspace, signature_is_valid, wait_until
from harness.console import CONSOLE, LOGIN, PASSWORD_MODULES, status_with_password
from stubs.clock import Clock

ADMINISTRATION = "/administration"
DESKTOP, PHONE = 1120, 390
HALF_HOUR = 1800
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--hide-scrollbars",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Browser:
    def __init__(self, workspace, screenshots):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in [*FLAGS, f"--user-data-dir={workspace.directory('chromium')}",
                     *["--no-sandbox"] * (os.geteuid() == 0)]:
            options.add_argument(flag)
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)
        self.screenshots = screenshots

    def close(self):
        self.driver.quit()

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector):
        return self.find(selector).text

    def press(self, selector):
        """By keyboard, as every control must allow."""
        self.find(selector).send_keys(Keys.ENTER)

    def follow(self, selector):
        """Press what leads to another page, and wait for that."""
        def state():
            return self.driver.execute_script(
                "return [performance.timeOrigin, document.readyState]")

        began = state()[0]
        self.press(selector)
        wait_until(lambda: (now := state())[0] != began and now[1] == "complete", what="the page")

    def reload_until(self, selector, text):
        def shows():
            self.driver.refresh()
            return text in self.text(selector)

        wait_until(shows, what=f"{selector} to show {text}", interval=0.2)

    def photograph(self, name, width=DESKTOP, scheme="light"):
        command = self.driver.execute_cdp_cmd
        command("Emulation.setEmulatedMedia",
                {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        command("Emulation.setDeviceMetricsOverride",
                {"width": width, "height": 600, "deviceScaleFactor": 1, "mobile": False})
        size = command("Page.getLayoutMetrics", {})["cssContentSize"]
        assert size["width"] <= width, f"{name} scrolls sideways"
        picture = command("Page.captureScreenshot", {
            "captureBeyondViewport": True, "clip": {**size, "scale": 1}})
        (self.screenshots / f"{name}.png").write_bytes(base64.b64decode(picture["data"]))


class Site(Demo):
    """The demo's site, with a clock that can be moved."""

    def __init__(self, workspace):
        super().__init__(workspace, False, status_with_password(workspace, ADMINISTRATION),
                         modules=PASSWORD_MODULES)
        self.clock, self.lead = Clock(workspace), 0
        self.httpd.env.update(self.clock.env)
        self.httpd.expect_log("it is slow")

    def directives(self):
        return super().directives() + "\nMxHeadlessWebhookMaxAttempts 1\nMxHeadlessSiteName demo"

    def live_a_day(self):
        """So that the charts have something to show."""
        key = {"X-API-Key": self.database.add_api_key()}
        self.database.wait_until_watched()
        for step in range(47):
            self.lead += HALF_HOUR
            self.clock.add(HALF_HOUR)
            bustle = 1.2 - math.cos(step / 7.5)
            self.database.queue(1, 1 + int(bustle * (step % 4)), created_on=self.now(),
                                payload=json.dumps({"data": {"uri": "about"}}))
            self.client.post("/index.php")
            self.database.wait_until_all_delivered()
            self.client.statuses(int(4 * bustle) + step % 3, HEALTH, key)
            for number in range(int(14 * bustle)):
                self.client.get(RESOURCES, source=f"127.0.0.{10 + number % 7 // 2}")
            if step in (17, 18, 35):
                self.flood()
        self.database.query("DELETE FROM {deliveries} WHERE created_on < ?", self.now() - HALF_HOUR)

    def now(self):
        return int(time.time()) + self.lead

    def flood(self):
        self.client.statuses(2 * RATE_LIMIT, HEALTH, source="127.0.0.66")

    def edit(self):
        self.client.post("/connectors/index.php", f"id={self.news}&pagetitle=Latest")


def log_in(browser, site):
    browser.driver.get(site.httpd.url + CONSOLE)
    assert "can reach the site's database" in browser.text("main")
    browser.photograph("login")
    browser.follow(f"a[href='{MANAGER}']")
    assert "Nothing is wrong" in browser.text("#health")


def subscribe(browser, receiver):
    browser.press("#add summary")
    browser.find("#add [name=name]").send_keys("Next.js front end")
    browser.find("#add [name=url]").send_keys("example.com/hook")
    browser.follow("#add [name=url]")
    assert "must start with http" in browser.text("#notice")
    browser.photograph("mistake")
    browser.find("#add [name=url]").clear()
    browser.find("#add [name=url]").send_keys(receiver.url)
    browser.follow("#add button")
    browser.photograph("secret")
    return browser.text("#secret")


def replay(browser, site):
    site.edit()
    browser.reload_until("#subscription-2", "1 failed")
    assert "1 delivery failed for good" in browser.text("#health")
    browser.press(".delivery summary:has(.failed)")
    for shown in "/news", "HTTP 500", "the cache is locked", '"type": "resources.updated"':
        assert shown in browser.text(".delivery[open]"), shown
    browser.photograph("desktop")
    browser.press("#subscription-2 summary")
    browser.photograph("dark", scheme="dark")
    browser.photograph("phone", PHONE)
    row = browser.find(".delivery[open]").get_attribute("id")
    browser.follow(".delivery[open] button")
    assert "Queued delivery" in browser.text("#notice")
    browser.reload_until(f"#{row}", "delivered")


def administer(browser, site):
    browser.driver.delete_all_cookies()
    browser.driver.get(site.httpd.url.replace("//", f"//{LOGIN}@") + ADMINISTRATION)
    browser.driver.get(site.httpd.url + ADMINISTRATION)
    browser.photograph("status")
    browser.follow("a[href^='?site=']")
    browser.follow("#subscription-2 [value=ping]")
    assert "Pinged subscription 2" in browser.text("#notice")


def main():
    screenshots = Path(sys.argv[1])
    screenshots.mkdir(parents=True, exist_ok=True)
    with Workspace() as workspace:
        start = workspace.enter_context
        receiver = start(Receiver(script=[Answer(500, body="the cache is locked")]))
        site = Site(workspace)
        start(site.httpd)
        site.live_a_day()
        browser = start(contextlib.closing(Browser(workspace, screenshots)))

        log_in(browser, site)
        secret = subscribe(browser, receiver)
        site.flood()
        replay(browser, site)
        [_, replayed] = receiver.wait_for(2)
        assert signature_is_valid(replayed.headers["X-MxHeadless-Signature"], replayed.body, secret,
                                  tolerance=site.lead + 300)
        browser.follow("[value=unblock]")
        assert site.client.get(HEALTH, source="127.0.0.66").status == 200
        administer(browser, site)
        site.httpd.check_log()
    print(f"The owner subscribed, saw a failure and replayed it. Screenshots: {screenshots}")


if __name__ == "__main__":
    main()
