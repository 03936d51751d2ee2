"""A page in Chromium, with what it has asked for and logged."""

import csv
from datetime import datetime

from benchmarks.servers import wait_for

PATIENCE = 60


def seconds(text):
    return datetime.fromisoformat(f"{text}Z").timestamp()


def steps(trace):
    """The value that a line over time has at the end of each interval."""
    pairs = zip(trace["customdata"], trace["y"], strict=True)
    return list({at: y for at, y in pairs if at}.values())


class Tab:
    def __init__(self, browser):
        self.errors, self.requests = [], []
        # Not UTC, in which a local time would pass for the right one.
        self.page = browser.new_page(timezone_id="Asia/Kolkata")
        self.page.set_default_timeout(1_000 * PATIENCE)

        def logged(message):
            expected = "Failed to load" in message.text and any(
                str(code) in message.text for code in self._failing
            )
            if message.type == "error" and not expected:
                self.errors.append(message.text)

        self.page.on("console", logged)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", lambda request: self.requests.append(request.url))

    def open(self, origin, path, width=1280, failing=()):
        """The browser logs each refused request: `failing` has the codes that a test expects."""
        self.origin = origin
        self._failing = [409, *failing]  # a cell with few calls has no plan
        self.page.set_viewport_size({"width": width, "height": 900})
        self.page.goto(origin + path)

    def until(self, condition):
        return wait_for(lambda: condition() or self.page.wait_for_timeout(100), PATIENCE)

    def _drawn(self, chart, part):
        selector = f"#{chart}:has(.xtitle):not([hidden])"
        return self.until(
            lambda: self.page.evaluate(f"document.querySelector('{selector}')?.{part}")
        )

    def traces(self, chart):
        """What a chart has drawn, by each series' name."""
        return {each.get("name"): each for each in self._drawn(chart, "data")}

    def band(self, chart, name):
        """The corners of a class's shading."""
        [band] = [
            each
            for each in self._drawn(chart, "data")
            if each.get("fill") and each["legendgroup"] == name
        ]
        return [(seconds(x), y) for x, y in zip(band["x"], band["y"], strict=True) if y is not None]

    def span(self, chart):
        return [seconds(each) for each in self._drawn(chart, "layout.xaxis.range")]

    def tile(self, label):
        return self.page.locator(".tile", has=self.page.locator("dt", has_text=label))

    def csv(self):
        with self.page.expect_download() as download:
            self.page.get_by_text("CSV").click()
        return list(csv.DictReader(download.value.path().read_text().splitlines()))

    def point_at(self, chart, across, down):
        """At a fraction of the plotting area's width and height. Gives the hover label."""
        self.page.mouse.move(*self._spot(chart, across, down), steps=2)
        label = self.page.locator(f"#{chart} .hoverlayer > g").first
        label.wait_for()
        return label

    def click_chart(self, chart, across, down):
        self.point_at(chart, across, down)
        self.page.mouse.down()
        self.page.mouse.up()

    def drag(self, chart, left, right):
        self.page.mouse.move(*self._spot(chart, left, 0.5))
        self.page.mouse.down()
        self.page.mouse.move(*self._spot(chart, right, 0.5), steps=3)
        self.page.mouse.up()

    def _spot(self, chart, across, down):
        area = self.page.locator(f"#{chart} .nsewdrag")
        area.scroll_into_view_if_needed()
        box = area.bounding_box()
        return box["x"] + across * box["width"], box["y"] + down * box["height"]
