import ast
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import writers
from support.scenes import B, dataset, guess, natural, save, thing
from support.shapes import mask_scene

import hitmiss as hm
from hitmiss.core.words import Words

MARKUP = '</script><img src=x onerror="alert(1)">{{7*7}}'


def test_the_class_table_sorts_and_searches(show):
    result = hm.detection(*natural(0, categories=range(1, 31)))
    page = show(result)

    def names():
        return page.locator("#class-table tbody tr:visible th").all_inner_texts()

    weakest = sorted(result.classes, key=lambda name: result.classes[name].ap)
    assert names() == weakest[:25]
    page.click("#show-all")
    page.locator("#class-table").get_by_role("button", name="Class", exact=True).press("Enter")
    assert names() == list(result.classes)
    page.fill("#search", "SS3")
    assert names() == ["class3", "class30"]


def test_a_narrow_interval_has_two_different_ends(show):
    """Wilson's for 90,000 of 100,000 is 0.9 give or take 1.96 * sqrt(0.09 / 100,000), or 0.0019."""
    truth = np.arange(400_000) % 2
    predicted = truth * (np.arange(400_000) % 20 != 1)
    page = show(hm.binary(truth, predicted=predicted), by=np.arange(400_000) < 200_000)
    assert "0.8981\N{EN DASH}0.9018" in page.locator(".ranged small").all_inner_texts()


@pytest.mark.parametrize("language", ["en", "ko"])
def test_names_stay_text_on_a_phone(show, tmp_path, language):
    truth, predictions = natural(0, images=12)
    truth["categories"][0]["name"], truth["categories"][1]["name"] = MARKUP, "가나다" * 40
    truth["images"][0]["file_name"] = "<img src=y>.jpg"
    result = hm.detection(truth, predictions, images=writers.pictures(tmp_path / "pictures", truth))
    page = show(result, baseline=result, require="ap[*]>=0.99", by="folder", title=MARKUP, language=language)
    page.set_viewport_size({"width": 360, "height": 700})
    assert MARKUP in page.locator("#class-table tbody th").all_inner_texts()
    assert page.locator("img").count() == 0 < page.locator(".crop").count()
    page.click(".crop")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert ("임곗값 탐색기" in page.inner_text("main")) == (language == "ko")


def test_both_languages_have_every_text_with_the_same_blanks():
    english, korean = Words("en").texts, Words("ko").texts
    assert english.keys() == {
        key for key in korean if not key.startswith(("titles.", "meanings.", "said.", "methods."))
    }
    for key, text in english.items():
        assert set(re.findall(r"{\w+}", str(text))) == set(re.findall(r"{\w+}", korean[key])), key


def test_an_annotation_cannot_pull_in_a_picture_from_outside(tmp_path):
    truth = dataset([thing(B), thing(B, 2)])
    writers.pictures(tmp_path, truth)
    writers.pictures(tmp_path / "inside", {"images": truth["images"][:1]})
    for name in ("../picture2.jpg", str(tmp_path / "picture2.jpg")):
        truth["images"][1]["file_name"] = name
        result = hm.detection(truth, [guess(B, 0.9)], images=tmp_path / "inside")
        assert "data:image/jpeg" not in hm.report(result, tmp_path / "report.html").read_text()


def test_a_result_displays_in_a_notebook():
    shown = hm.multiclass([MARKUP, "b"], predicted=[MARKUP, "b"])._repr_html_()
    assert "<table>" in shown
    assert "&lt;img" in shown
    assert "<img" not in shown


def test_every_finding_has_its_korean_text():
    korean, keys = Words("ko").texts, set()
    for path in (Path(__file__).parents[2] / "src").rglob("*.py"):
        for call in (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)):
            name, given = getattr(call.func, "id", ""), [getattr(one, "value", None) for one in call.args]
            if name not in ("note", "doubt", "say", "undefined", "said"):
                continue
            parts = {"undefined": ["undefined-metric", *given[1:]], "said": given[1:]}.get(name, given[::2])
            if all(isinstance(part, str) for part in parts) and parts != ["units-dependent"]:
                keys.add(key := "said." + ".".join(parts))
                assert set(re.findall(r"{(\w+)}", korean[key])) <= {one.arg for one in call.keywords}, key
    assert len(keys) > 150


def test_the_korean_page_is_all_korean(show):
    truth, predictions = natural(0)
    for number, image in enumerate(truth["images"]):
        image["장소"] = ["가", "나", ""][number % 3]
    for category in truth["categories"]:
        category["name"] = f"종류{category['id']}"
    result = hm.detection(truth, [one for one in predictions if one["score"] > 0.3], protocol="ultralytics")
    rules = ["ap[*]>=0.99", "ap[*]>=0", "not_worse(map)", "worst(map)>=0.9", "gap(map)<=1"]
    page = show(
        result,
        baseline=hm.detection(truth, predictions, protocol="ultralytics"),
        require=rules,
        by="장소",
        threshold="f1",
        language="ko",
    )
    text = page.evaluate(
        "[...document.querySelectorAll('code,script')].forEach(one => one.remove()) || document.body.textContent"
    )
    words = {word.lower() for word in re.findall(r"[A-Za-z][a-z]{2,}", text)}
    names = "delta worst gap map holm shift label studio ultralytics picture jpg images assurance xyxy low require"
    assert words <= set(names.split())
    assert "대각선 위" not in text
    assert "가장 낮은 점수가 0.3" in text


def test_the_decision_comes_first(show, tmp_path, command):
    truth, predictions = natural(0, images=200)
    worse = [one for one in predictions if one["category_id"] != 2]
    files = [
        save(tmp_path / f"{name}.json", one) for name, one in (("truth", truth), ("new", worse), ("old", predictions))
    ]
    rules = "--require", "map>=0.01", "--require", "not_worse(ap[*])"
    command("detection", *files[:2], "--baseline", files[2], *rules, "--report", tmp_path / "r.html")
    page = show(tmp_path / "r.html")
    text = page.inner_text("#summary")
    places = [
        text.index(part) for part in ("new.json", "old.json", "truth.json", "Failed", "is worse", "Passed", "fell")
    ]
    assert places == sorted(places)
    assert page.inner_text(".chip.worse").startswith("class2")
    assert not page.is_visible("#glossary dl")
    assert not page.is_visible("#notes li")
    page.click("nav a[href='#glossary']")
    assert page.is_visible("#glossary dl")
    assert page.locator("nav").bounding_box()["y"] == 0 < page.evaluate("scrollY")


def test_masks_are_no_boxes_and_a_prevalence_is_named(show):
    page = show(hm.detection(*mask_scene(0), geometry="mask"))
    text = page.evaluate(
        "document.querySelectorAll('script').forEach(one => one.remove()) || document.body.textContent"
    )
    assert "box" not in text.lower()
    result = hm.binary([1, 0, 1, 0], [0.9, 0.5, 0.5, 0.1]).at_prevalence(0.01)
    assert "prevalence of 1%" in show(result).inner_text("#summary")


def test_a_phone_cuts_no_number_and_keeps_the_names(show):
    truth, predictions = natural(0, categories=range(1, 21))
    result = hm.detection(truth, predictions, threshold=0.5)
    page = show(result, reader={"viewport": {"width": 360, "height": 700}}, baseline=result)
    outside = (
        "[...document.querySelectorAll('table:not(.matrix) td')].filter(one => one.getBoundingClientRect().right > 360)"
    )
    assert page.evaluate(f"{outside}.length") == 0
    page.evaluate("document.querySelector('#matrix .scroll').scrollLeft = 9999")
    assert page.evaluate("document.querySelector('#matrix .scroll').scrollLeft") > 0
    assert 0 <= page.locator(".matrix tbody th").first.bounding_box()["x"] < 20


def test_paper_has_every_class_and_headings_on_each_page(show, tmp_path):
    page = show(hm.detection(*natural(0, images=300, categories=range(1, 121))))
    page.fill("#search", "class7")
    page.emulate_media(media="print")
    assert page.locator("#class-table tbody tr:visible").count() == 120
    if shutil.which("pdftotext"):
        page.pdf(path=tmp_path / "report.pdf")
        text = subprocess.run(
            ["pdftotext", "-layout", tmp_path / "report.pdf", "-"], capture_output=True, text=True
        ).stdout
        sheets = [sheet for sheet in text.split("\f") if re.search(r"class\d+ +\d+ +\d\.\d{4}", sheet)]
        assert len(sheets) > 1
        assert all(re.search("Class +Objects +AP", sheet) for sheet in sheets)


def test_the_dark_theme_and_the_matrix_without_javascript(show):
    result = hm.multiclass([0, 0, 0, 1, 1, 2], predicted=[0, 1, 1, 1, 2, 2])
    page = show(result, reader={"color_scheme": "dark", "java_script_enabled": False})

    def colours(selector, name="backgroundColor"):
        return page.eval_on_selector_all(selector, f"all => all.map(one => getComputedStyle(one).{name})")

    assert (colours("body"), colours("body", "color")) == (["rgb(20, 24, 30)"], ["rgb(228, 232, 238)"])
    assert page.locator(".matrix td").all_inner_texts() == ["1", "2", "", "", "1", "1", "", "", "1"]
    shades = [float(colour.strip(")").split(",")[3]) for colour in colours(".matrix td:not(.right)")]
    assert shades[0] > shades[3] > 0 == shades[1]


def test_a_ranking_draws_in_korean(show):
    truth = np.arange(200) % 2
    models = {
        name: hm.binary(truth, truth + np.random.default_rng(0).normal(0, noise, 200))
        for name, noise in ((MARKUP, 0.5), ("나", 3))
    }
    page = show(hm.rank(models), language="ko")
    assert page.locator(".forest .name").all_inner_texts() == [MARKUP, "나"]
    assert page.locator(".track.out").count() == 1
    assert "재현율" in page.text_content(".chart")
