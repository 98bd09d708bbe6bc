"""How fast a large report opens and filters in Chromium: python benchmarks/page_speed.py

It has 5,000 pictures with 500,000 predictions, and a baseline.
"""

import shutil
import statistics
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import hitmiss as hm

IMAGES, OBJECTS, PREDICTIONS, CLASSES = 5000, 7, 100, 80
# From the change to the frame after it.
FILTER = """async ([id, place]) => {
  const [menu, start] = [document.getElementById(id), performance.now()];
  menu.selectedIndex = place;
  menu.dispatchEvent(new Event("change"));
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""


def scenes(folder, rng):
    """The truth, and two models' predictions."""
    Image.fromarray(rng.integers(0, 255, (60, 80, 3), np.uint8)).resize((640, 480)).save(folder / "0.jpg")
    truth, models = [], ([], [])
    for image in range(IMAGES):
        if image:
            (folder / f"{image}.jpg").hardlink_to(folder / "0.jpg")
        boxes = np.hstack([rng.uniform(0, 380, (PREDICTIONS, 2)), rng.uniform(10, 100, (PREDICTIONS, 2))])
        labels, is_object = rng.integers(0, CLASSES, PREDICTIONS), np.arange(PREDICTIONS) < OBJECTS
        truth.append({"boxes": boxes[:OBJECTS], "labels": labels[:OBJECTS]})
        for found in models:
            scores = rng.random(PREDICTIONS) ** np.where(is_object, 0.5, 30)
            found.append({"boxes": boxes * rng.uniform(0.97, 1.03, boxes.shape), "labels": labels, "scores": scores})
    return truth, models


def main(folder):
    truth, models = scenes(folder, np.random.default_rng(0))
    new, old = (hm.detection(truth, found, boxes="xywh", image_size=(640, 480)) for found in models)
    start = time.perf_counter()
    path = hm.report(new, folder / "report.html", baseline=old, images=folder)
    print(f"Written in {time.perf_counter() - start:.1f} s, {path.stat().st_size / 1e6:.2f} MB")
    with sync_playwright() as playwright:
        browser, opening = playwright.chromium.launch(executable_path=shutil.which("chromium")), []
        for _ in range(5):
            page, start = browser.new_page(), time.perf_counter()
            page.goto(path.as_uri())
            page.wait_for_selector(".crop")
            opening.append(time.perf_counter() - start)
        page.locator("#examples").scroll_into_view_if_needed()
        print(page.inner_text("#error-count"), page.inner_text("#left-out"), sep=". ")
        changes = [(f"filter-{name}", place) for name in ("label", "kind", "size", "change") for place in (1, 2, 3, 0)]
        filtering = [page.evaluate(FILTER, change) for change in changes]
    print(f"Opens in {statistics.median(opening):.2f} s, and at most {max(opening):.2f}")
    print(f"A filter answers in {statistics.median(filtering):.0f} ms, and at most {max(filtering):.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        main(Path(name))
