"""A person at a real browser."""

import uuid

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.team import PATIENCE

PASSWORD = "a long enough password"
PHONE, DESK = {"width": 375, "height": 700}, {"width": 1280, "height": 800}

expect.set_options(timeout=PATIENCE * 1000)


class Browsing:
    """`home` is a tenant's overview. `errors` collects what the console and scripts complain of."""

    def __init__(self, browser, home, name, password):
        self.home, self.name, self.password = home, name, password
        self.page, self.errors = browser.new_context(viewport=DESK).new_page(), []
        self.page.set_default_timeout(PATIENCE * 1000)
        self.page.on("console", lambda entry: entry.type == "error" and self.errors.append(entry.text))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.open()

    @classmethod
    def new_member(cls, browser, team, role):
        """Of a team on a running stack."""
        name = f"{role}-{uuid.uuid4().hex[:6]}"
        team.admin.post("/api/v1/users", json={"username": name, "password": PASSWORD}).raise_for_status()
        team.http.put(f"members/{name}", json={"role": role}).raise_for_status()
        return cls(browser, f"{team.stack.url}/t/{team.name}/", name, PASSWORD)

    def log_in(self, page=None, then=""):
        page = page or self.page
        page.get_by_label("Username").fill(self.name)
        page.get_by_label("Password").fill(self.password)
        page.keyboard.press("Enter")
        page.wait_for_url(lambda url: url == self.home + then)

    def open(self, path=""):
        self.page.goto(path if "://" in path else self.home + path)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).click()

    def confirm(self, name):
        self.page.get_by_role("dialog").get_by_role("button", name=name).click()

    def sees(self, text, within="main"):
        expect(self.page.locator(within)).to_contain_text(text)

    def inspect(self):
        """No serious axe-core finding in either theme, and nothing wider than a phone."""
        assert serious_findings(self.page) == [], self.page.url

        self.page.set_viewport_size(PHONE)
        assert self.page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], self.page.url
        self.page.set_viewport_size(DESK)


def serious_findings(page):
    """Those of axe-core, with contrast judged in both themes."""
    page.wait_for_load_state()
    light = Axe().run(page).response["violations"]
    _use_theme(page, "dark")
    dark = page.evaluate("axe.run({runOnly: ['color-contrast']})")["violations"]
    _use_theme(page, "light")
    return [
        (finding["id"], node["html"], node["failureSummary"])
        for finding in light + dark
        for node in finding["nodes"]
        if finding["impact"] in ("serious", "critical")
    ]


def _use_theme(page, theme):
    page.emulate_media(color_scheme=theme)
    # The admin asks for the theme only as a page loads, and then keeps it in this class.
    page.evaluate("dark => document.documentElement.classList.toggle('dark', dark)", theme == "dark")
    page.evaluate("document.getAnimations().forEach(each => each.transitionProperty && each.finish())")
