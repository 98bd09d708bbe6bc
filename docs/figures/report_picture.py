"""Draws the README's picture of a report, on made-up trays of pills: python docs/figures/report_picture.py

It needs Playwright and Chromium.
"""

import io
import json
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from playwright.sync_api import sync_playwright

import hitmiss as hm

HERE = Path(__file__).resolve().parent
CLASSES = ("tablet", "capsule", "softgel", "chipped")
COLOURS = ("#f4f1ea", "#c8372d", "#e8a820", "#f4f1ea")


def pill(kind, rng):
    sprite = Image.new("RGBA", (240, 240))
    draw, place = ImageDraw.Draw(sprite), (30, 80, 210, 160) if kind in (1, 2) else (55, 55, 185, 185)
    draw.rounded_rectangle(place, 65, COLOURS[kind])
    if kind == 1:
        draw.rectangle((120, 80, 170, 160), "#eef2f5")
        draw.ellipse((130, 80, 210, 160), "#eef2f5")
    if kind in (1, 2):
        draw.rounded_rectangle((60, 94, 170, 103), 5, "#fff3dc")
    else:
        draw.line((75, 120, 165, 120), "#c9c4b8", 6)
    if kind == 3:
        draw.polygon([(125, 40), (140, 85), (200, 110), (200, 40)], (0, 0, 0, 0))
    sprite = sprite.rotate(rng.uniform(0, 360), Image.BICUBIC).resize((110, 110), Image.LANCZOS)
    return sprite.crop(sprite.getbbox())


def tray(number, rng):
    """Saves its picture, and gives its objects."""
    picture = Image.fromarray(
        np.uint8(rng.normal(0, 3, (480, 640, 1)) + rng.uniform(0.8, 1.2) * np.array([74, 112, 134]))
    )
    objects = []
    for cell in rng.choice(30, 14, replace=False):
        sprite = pill(kind := int(rng.choice(4, p=[0.35, 0.3, 0.25, 0.1])), rng)
        x, y = int(20 + cell % 6 * 98 + rng.integers(25)), int(15 + cell // 6 * 88 + rng.integers(20))
        shadow = (
            sprite.getchannel("A")
            .crop((-10, -10, 120, 120))
            .filter(ImageFilter.GaussianBlur(4))
            .point(lambda level: level // 2)
        )
        picture.paste("#10202a", (x - 6, y - 5), shadow)
        picture.paste(sprite, (x, y), sprite)
        objects.append({"image_id": number, "category_id": kind, "bbox": [x, y, *sprite.size]})
    picture.save(f"pictures/tray{number}.jpg", quality=92)
    return objects


def model(objects, rng, jitter, overlooked):
    found = []
    for one in (one for one in objects if rng.random() > 0.012):
        is_wrong, is_off = one["category_id"] == 3 and rng.random() < overlooked, rng.random() < 0.012
        box = np.abs(one["bbox"] + rng.normal(0, jitter, 4) + np.array([24, 16, 0, 0]) * is_off)
        score = round(rng.beta(9, 5 if is_wrong else 1.5), 3)
        found.append(one | {"category_id": 0 if is_wrong else one["category_id"], "bbox": box.tolist(), "score": score})
    return [*found, *(one | {"score": 0.01} for one in objects[:3])]


def report(rng):
    Path("pictures").mkdir()
    objects = [one for number in range(1, 81) for one in tray(number, rng)]
    labels = [one | {"id": number} for number, one in enumerate(objects, 1) if rng.random() > 0.008]
    truth = {
        "images": [{"id": key, "file_name": f"tray{key}.jpg", "width": 640, "height": 480} for key in range(1, 81)],
        "categories": [{"id": key, "name": name} for key, name in enumerate(CLASSES)],
        "annotations": labels,
    }
    files = {"truth": truth, "new": model(objects, rng, 1.2, 0.3), "old": model(objects, rng, 2.1, 0.04)}
    for name, content in files.items():
        Path(f"{name}.json").write_text(json.dumps(content))
    result = hm.detection("truth.json", "new.json", images="pictures", threshold=0.5)
    return hm.report(result, "report.html", baseline="old.json", require="not_worse(ap[*])").resolve()


def main():
    with tempfile.TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 3000})
        page.goto(report(np.random.default_rng(1)).as_uri())
        whole = Image.open(io.BytesIO(page.screenshot()))
        summary, errors, crops = (page.locator(one).bounding_box() for one in ("#summary", "#errors", "#crops"))
    # The first screen, and below it the errors.
    spans = (0, summary["y"] + summary["height"] + 10), (errors["y"], crops["y"] + crops["height"] + 6)
    parts = [np.asarray(whole.convert("RGB"))[int(top) : int(bottom)] for top, bottom in spans]
    Image.fromarray(np.vstack(parts)).save(HERE / "report.png", optimize=True)


if __name__ == "__main__":
    main()
