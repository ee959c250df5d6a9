"""What every page must get right, checked in the browser."""

from functools import cache

from playwright.sync_api import expect

from tests.dashboard.routes import TESTS
from tests.fixtures.browser import DESKTOP, PHONE
from tests.support.needs import needs

_SERIOUS = """async (options) => (await axe.run({resultTypes: ["violations"], ...options})).violations
    .filter((each) => ["serious", "critical"].includes(each.impact))
    .map((each) => `${each.id}: ${each.nodes[0].html.slice(0, 99)} ${each.nodes[0].any[0]?.message ?? ""}`)"""
_OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@cache
def _axe():
    needs("node")
    return (TESTS / "node/node_modules/axe-core/axe.min.js").read_text()


def _show(page, scheme, size):
    page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
    page.set_viewport_size(size)
    expect(page.locator("html")).to_have_attribute("data-theme", scheme)
    page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")


def _keyboard_faults(page):
    page.keyboard.press("Shift")  # After a key, the browser shows the focus.
    for _ in range(page.evaluate((TESTS / "dashboard/keyboard.js").read_text())):
        page.keyboard.press("Tab")
    return page.evaluate("keyboardFaults()")


def _unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    # What loads when scrolled to would otherwise arrive during the walk by Tab, and add stops to it.
    lazy_parts = page.locator("[hx-trigger^=intersect]:visible")
    lazy_parts.evaluate_all("(parts) => parts.forEach((each) => htmx.trigger(each, 'intersect'))")
    expect(page.locator("[hx-trigger^=intersect].htmx-request")).to_have_count(0)


def faults_of(page):
    """Of the page now open, with its folded sections opened."""
    _unfold(page)
    page.evaluate(_axe())
    faults = ["markup in a user's text was rendered"] if page.locator("#probe").count() else []
    _show(page, "dark", DESKTOP)
    faults += [f"dark: {each}" for each in page.evaluate(_SERIOUS, {})]
    _show(page, "light", PHONE)
    if overflow := page.evaluate(_OVERFLOW):
        faults.append(f"{overflow} px wider than a phone")
    _show(page, "light", DESKTOP)
    faults += page.evaluate(_SERIOUS, {})
    faults += _keyboard_faults(page)
    faults += page.problems
    page.problems.clear()
    return faults


def is_a_page(page, url):
    answer = page.request.get(url, max_redirects=0)
    assert answer.status < 500, url
    return answer.ok and answer.body().lstrip().lower().startswith(b"<!doctype html")
