"""The report's list of errors, against the library's own counts."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import writers
from support.scenes import B, F, dataset, guess, natural, thing
from support.shapes import keypoint_scene, mask_scene

import hitmiss as hm

MARKUP = '</script><!--<script><img src=x onerror="alert(1)">'


def listed(page, **choices):
    if page.is_visible("#clear-filters") and choices:
        page.click("#clear-filters")
    for name, label in choices.items():
        page.select_option(f"#filter-{name}", label=label)
    return int(page.get_attribute("#error-count", "data-count"))


def rows_of(page):
    return [row.split("\t") for row in page.locator("#error-rows tbody tr").all_inner_texts()]


def noise(folder, truth):
    folder.mkdir()
    for image in truth["images"]:
        pixels = np.random.default_rng(0).integers(0, 255, (image["height"] // 8, image["width"] // 8, 3), np.uint8)
        Image.fromarray(pixels).resize((image["width"], image["height"])).save(folder / image["file_name"])
    return folder


def test_filters_give_the_librarys_counts(show):
    result = hm.detection(*natural(0), threshold=0.4)
    page = show(result)
    assert listed(page) == result.fp + result.fn
    for name, counts in result.classes.items():
        assert listed(page, label=name, kind="All missed objects") == counts.fn
        assert listed(page, label=name, kind="All false alarms") == counts.fp
    wrong = result.outcomes().to_pandas().query("outcome in ('missed', 'false alarm')")
    assert listed(page, size="Large") == ((wrong.x2 - wrong.x1) * (wrong.y2 - wrong.y1) > 96**2).sum() > 0
    assert listed(page, kind="Not found") == hm.errors(result).kinds["missed"].count
    page.click("#clear-filters")
    while page.is_visible("#show-more"):
        page.click("#show-more")
    scores = [float(row[3]) for row in rows_of(page) if row[3]]
    assert scores == sorted(scores, reverse=True)
    assert len(scores) == result.fp


@pytest.mark.parametrize("task", ["detector", "classifier"])
def test_each_cell_of_the_matrix_leads_to_as_many_examples(show, task):
    truth, predictions = natural(0, categories=(1, 2, 3))
    for one in predictions[::5]:
        one["category_id"] = one["category_id"] % 3 + 1
    labels = np.random.default_rng(0).integers(0, 3, (2, 90))
    page = show(
        hm.detection(truth, predictions) if task == "detector" else hm.multiclass(labels[0], predicted=labels[1])
    )
    links = page.locator(".matrix a").all()
    assert len(links) == page.locator(".matrix td:not(.right):not(:empty)").count() >= 6
    for link in links:
        link.press("Enter")
        assert listed(page) == int(link.inner_text())


def test_what_was_mended_and_broken(show):
    spots = [[60 * place, 0, 40, 40] for place in range(8)]
    objects = [thing(spot) for spot in spots[:4]]
    new = [guess(spots[place], 0.9) for place in (0, 1, 4, 5)]
    old = [guess([spots[place][0] + 1, 0, 40, 40], 0.9) for place in (0, 2, 4, 6, 7)]
    baseline = hm.detection(dataset(objects[::-1]), old, threshold=0.5)
    page = show(hm.detection(dataset(objects), new, threshold=0.5), baseline=baseline)
    for change, lefts in (("Broken", {120, 300}), ("Mended", {60, 361, 421}), ("Made by both", {180, 240})):
        listed(page, change=change)
        assert {int(row[5].partition(",")[0]) for row in rows_of(page)} == lefts


@pytest.mark.parametrize("geometry", ["box", "mask", "keypoints"])
def test_a_crop_opens_its_image(show, tmp_path, geometry):
    truth, predictions = {"box": natural, "mask": mask_scene, "keypoints": lambda seed: keypoint_scene(seed, 17)}[
        geometry
    ](0)
    page = show(hm.detection(truth, predictions, geometry=geometry), images=noise(tmp_path / "pictures", truth))
    assert page.locator(".crop image").count() >= page.locator(".crop").count() == 12
    drawn = page.get_attribute(".crop .false_alarm path", "d")
    assert ("l" in drawn) == (geometry != "box")
    page.locator(".crop").first.press("Enter")

    def width():
        return float(page.get_attribute("#stage svg", "viewBox").split()[2])

    whole, title = width(), page.inner_text("#viewer-title")
    page.keyboard.press("+")
    assert width() == pytest.approx(whole / 1.5)
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#viewer-title") != title
    page.keyboard.press("Escape")
    assert not page.is_visible("#viewer")
    assert page.evaluate("document.activeElement.className") == "crop"


def test_no_label_covers_a_small_box_and_hits_can_be_hidden(show, tmp_path):
    spots = [[100 + 22 * across, 100 + 22 * down, 12, 12] for across in range(12) for down in range(6)]
    truth = dataset([thing(spot) for spot in spots])
    result = hm.detection(
        truth, [guess(spot, 0.9) for spot in spots[::2]], images=writers.pictures(tmp_path / "p", truth)
    )
    page = show(result)
    page.click(".crop")
    for _ in range(3):
        labels, boxes = (
            page.eval_on_selector_all(
                one,
                "all => all.map(one => one.getBoundingClientRect()).map(at => [at.left, at.top, at.right, at.bottom])",
            )
            for one in ("#labels span", "#stage g path:last-of-type")
        )
        assert labels
        assert hm.iou(labels, boxes).max() == 0
        page.click("#zoom-in")
    assert page.locator("#stage .hit:visible").count() == 36
    page.uncheck("#show-hits")
    assert page.locator("#stage .hit:visible").count() == 0


def test_a_small_object_in_a_huge_picture_stays_sharp(show, tmp_path):
    truth = dataset([thing([3000, 2000, 20, 20]), thing(B)])
    truth["images"][0] |= {"width": 4000, "height": 3000}
    page = show(hm.detection(truth, [guess(B, 0.9)], images=noise(tmp_path / "pictures", truth)))
    assert [one.get_attribute("width") for one in page.locator(".crop image").all()] == ["4000", "64"]


@pytest.mark.parametrize("megabytes", [0.01, 0.15, 0.6])
def test_the_budget_holds_and_the_page_says_what_it_left_out(show, tmp_path, megabytes):
    truth, predictions = natural(0, images=40)
    predictions += [guess([place % 600, 5, 9, 9], 0.01, place % 40 + 1) for place in range(6000)]
    result = hm.detection(truth, predictions, threshold=0, images=noise(tmp_path / "pictures", truth))
    page = show(result, report_size=megabytes)
    if megabytes == 0.01:
        assert "alone take more" in page.inner_text("footer")
        return
    assert 0.7 * megabytes < (tmp_path / "report.html").stat().st_size / 1e6 <= megabytes
    assert f"Of {result.fp + result.fn:,.0f} errors, {listed(page):,} are listed" in page.inner_text("#left-out")
    assert "pictures" in page.inner_text("#left-out")
    assert listed(page, label="class4", kind="All missed objects") == result.classes["class4"].fn


def test_the_pages_buttons_save_what_the_command_does(show, tmp_path):
    result = hm.detection(dataset([thing(B)]), [guess(B, 0.8), guess(F, 0.9)])
    page = show(result)
    assert listed(page, fault="Missing label") == 1
    for path in hm.save_label_faults(result, tmp_path / "faults"):
        with page.expect_download() as download:
            page.click(f"[data-file='{path.name}']")
        assert download.value.path().read_bytes() == path.read_bytes()


def test_a_classifiers_mistakes_show_their_rows(show, tmp_path, command):
    table = pd.DataFrame({"id": ["a", "b", "c", "d"], "new": [0.9, 0.2, 0.7, 0.1], "old": [0.1, 0.9, 0.8, 0.1]})
    table.to_csv(tmp_path / "scores.csv", index=False)
    truth = pd.DataFrame({"id": ["d", "c", "b", "a"], "label": [0, 0, 1, 1], "text": ["", MARKUP, "two\nlines", "ok"]})
    truth.to_csv(tmp_path / "truth.csv", index=False)
    options = (
        "--truth-file",
        tmp_path / "truth.csv",
        "--score",
        "new",
        "--id=id",
        "--baseline",
        "old",
        "--report",
        tmp_path / "r.html",
    )
    assert command("classification", tmp_path / "scores.csv", *options).status == 0
    page = show(tmp_path / "r.html")
    assert rows_of(page) == [
        ["b", "1", "0 broken", "1", "0.2", "0.9", "two lines"],
        ["c", "0", "1", "1", "0.7", "0.8", MARKUP],
    ]
    page.fill("#filter-text", "LINES")
    assert listed(page) == 1
    assert listed(page, change="Mended") == 1
    assert rows_of(page)[0][:4] == ["a", "1", "1 mended", "0"]


def test_a_classifiers_pictures_are_those_of_its_rows(show, tmp_path):
    for name, side in (("x", 10), ("y", 20), ("z", 30)):
        Image.new("RGB", (side, side)).save(tmp_path / f"{name}.png")
    result = hm.multiclass([-100, 0, 1, 2], predicted=[0, 0, 2, 2], ignore_label=-100)
    page = show(result, images=tmp_path, metadata={"file": ["x.png", "x.png", "y.png", "z.png"]})
    assert [one.get_attribute("width") for one in page.locator(".crop image").all()] == ["20"]
    assert "file: y.png" in page.inner_text(".crop")
    with pytest.raises(hm.InputError, match="no id or column names a picture"):
        hm.report(result, tmp_path / "r.html", images=tmp_path)
    with pytest.raises(hm.InputError, match="has 1 values, but there are 4 rows"):
        hm.report(result, tmp_path / "r.html", metadata={"file": ["x.png"]})


def test_a_multilabel_mistake_is_one_label_of_a_row(show):
    truth, new, old = np.random.default_rng(0).random((3, 50, 3)) < 0.4
    page = show(hm.multilabel(truth, predicted=new), baseline=hm.multilabel(truth, predicted=old))
    assert listed(page, label="1", kind="Missed") == (truth & ~new)[:, 1].sum()
    assert listed(page, change="Mended") == ((truth == new) & (truth != old)).sum()
    assert json.loads(page.text_content("#errors-data"))["scenes"] == {}
