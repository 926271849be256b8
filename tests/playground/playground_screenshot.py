"""Takes the README's screenshot: `python tests/playground/playground_screenshot.py docs/playground.png`."""

import sys

from playground_rig import chromium, running

if __name__ == "__main__":
    with running() as address, chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 720}, device_scale_factor=1.15)
        page.goto(address)
        page.wait_for_selector(".card:nth-child(3) .id")
        page.locator(".pieces .token", has_text="unbelievably").first.click()
        page.wait_for_selector(".stages")
        page.locator(".pieces .token", has_text="pieces").first.hover()
        page.locator("#tip").evaluate("tip => tip.hidden = true")  # it would cover the counts
        page.screenshot(path=sys.argv[1], animations="disabled")
