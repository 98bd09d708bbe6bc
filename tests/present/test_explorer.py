import numpy as np
import pytest
from support.scenes import natural

import hitmiss as hm


def drag(page, selector, share):
    page.locator(selector).scroll_into_view_if_needed()
    box = page.locator(selector).bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * share, box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()
    return float(page.input_value("#threshold"))


def assert_shows(page, counts, beta=1):
    shown = page.evaluate(
        "Object.fromEntries([...document.querySelectorAll('[data-value]')].map(cell => [cell.dataset.value, "
        "cell.textContent]))"
    )
    values = {key: counts[key] for key in shown if key not in ("fbeta", "flagged")}
    values |= {"fbeta": counts.fbeta(beta), "flagged": counts.tp + counts.fp}
    assert shown == {
        key: f"{value:,}" if len(key) == 2 or key == "flagged" else f"{value:.4f}".replace("nan", "undefined")
        for key, value in values.items()
    }
    assert (
        float(page.get_attribute("#pr-chart circle.model", "cx")) == pytest.approx(44 + 240 * counts.recall)
        or not counts.tp + counts.fp
    )


@pytest.mark.parametrize(("rows", "kind"), [(64, np.float64), (100_000, np.float32)])
def test_the_explorer_gives_a_classifiers_numbers(show, rows, kind):
    truth = np.arange(rows) % 2 == 0
    result = hm.binary(
        truth, (1 / (1 + np.exp(-np.random.default_rng(0).normal(size=rows) - 2 * truth + 1))).astype(kind)
    )
    page = show(result)
    assert_shows(page, result.at(0.5))
    page.select_option("#beta", "2")
    seen = []
    for selector, share in [*(("#slider", share) for share in (0, 0.2, 0.55, 0.93, 1)), ("#scores-chart", 0.3)]:
        seen.append(drag(page, selector, share))
        assert_shows(page, result.at(seen[-1]), beta=2)
    assert len(set(seen)) == 6
    page.focus("#slider")
    page.keyboard.press("ArrowRight")
    assert float(page.input_value("#threshold")) > seen[-1]


@pytest.mark.parametrize("protocol", ["coco", "voc12"])
def test_the_explorer_gives_a_detectors_numbers(show, protocol):
    truth, predictions = natural(0)
    for one in truth["annotations"][::7]:
        one["iscrowd"] = 1
    result = hm.detection(truth, predictions, protocol=protocol)
    page = show(result)
    threshold = drag(page, "#slider", 0.4)
    assert_shows(page, result.at(threshold))
    page.select_option("#series", "class3")
    for iou, share in (("0.75", 0.2), ("0.9", 0.7)):
        page.select_option("#iou", iou)
        threshold = drag(page, "#slider", share)
        assert_shows(page, result.at(threshold, iou=float(iou)).classes["class3"])


def type_in(page, selector, text):
    page.fill(selector, text)
    page.press(selector, "Enter")
    return float(page.input_value("#threshold"))


def classifier(rows, seed=0, **options):
    truth = np.arange(rows) % 4 == 0
    return hm.binary(truth, 1 / (1 + np.exp(-np.random.default_rng(seed).normal(size=rows) - 2 * truth + 1)), **options)


def test_a_typed_threshold_is_exact_or_says_what_it_became(show):
    result = classifier(100_000)
    page = show(result)
    for text, value in (("0.137", 0.137), ("0,8", 0.8), ("25%", 0.25), ("7", 7), ("-1", -1)):
        assert type_in(page, "#threshold", text) == value
        assert_shows(page, result.at(value))
        assert page.inner_text("#explorer-note") == ""
    held = type_in(page, "#threshold", "0.4444444")
    assert 0 < abs(held - 0.4444444) < 0.001
    assert str(held) in page.inner_text("#explorer-note")
    assert_shows(page, result.at(held))
    assert type_in(page, "#threshold", "much") == held
    assert "no number" in page.inner_text("#explorer-note")


@pytest.mark.parametrize(("metric", "target"), [("recall", 0.9), ("precision", 0.8), ("specificity", 0.95)])
def test_a_typed_target_chooses_as_the_library_does(show, metric, target):
    result = classifier(400)
    page = show(result)
    page.select_option("#target-metric", metric)
    type_in(page, "#target", str(target))
    assert_shows(page, result.at(hm.choose_threshold(result, f"{metric}>={target}").threshold))


def test_a_click_on_a_curve_goes_to_its_nearest_point(show):
    result = classifier(2000)
    page = show(result)
    for chart, wanted in (("#pr-chart", result.at(0.8)), ("#roc-chart", result.at(0.3))):
        x, y = (wanted.recall, wanted.precision) if chart == "#pr-chart" else (wanted.fpr, wanted.recall)
        scale = page.locator(chart).bounding_box()["width"] / 300
        page.click(chart, position={"x": scale * (44 + 240 * x), "y": scale * (210 - 200 * y)})
        assert float(page.input_value("#threshold")) == pytest.approx(wanted.threshold, abs=0.02)


def test_another_class_keeps_the_threshold(show):
    result = hm.detection(*natural(0, images=400, categories=range(1, 31)))
    page = show(result)
    threshold = drag(page, "#slider", 0.63)
    for name in ("class3", "class17"):
        page.select_option("#series", name)
        assert float(page.input_value("#threshold")) == threshold
        assert_shows(page, result.at(threshold).classes[name])


def test_back_shows_the_numbers_of_what_the_menus_say(show, tmp_path):
    result = hm.detection(*natural(0), threshold=0.5)
    page = show(result)
    page.select_option("#series", "class3")
    page.select_option("#iou", "0.75")
    type_in(page, "#threshold", "0.3")
    page.select_option("#filter-label", label="class2")
    page.fill("#search", "class4")
    (tmp_path / "other.html").write_text("<link rel=icon href=data:,>")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    page.wait_for_timeout(100)
    assert page.evaluate("document.getElementById('series').value") == "class3"
    assert_shows(page, result.at(0.3, iou=0.75).classes["class3"])
    assert page.locator("#class-table tbody tr:visible th").all_inner_texts() == ["class4"]
    assert (
        int(page.get_attribute("#error-count", "data-count"))
        == result.classes["class2"].fp + result.classes["class2"].fn
    )


def test_the_histogram_shows_the_scores_near_an_extreme_threshold(show):
    scores = np.concatenate([np.random.default_rng(0).random(50_000) ** 4 / 100, np.linspace(0.001, 1, 200)])
    page = show(hm.binary(np.arange(len(scores)) >= 50_000, scores, threshold=0.009))
    assert page.locator("#scores-chart .tick").all_text_contents() == ["0", "0.05", "0.1"]
    hits, false_alarms = (
        page.locator(f"#scores-chart path.{side}").bounding_box()["height"] for side in ("hits", "false_alarms")
    )
    assert hits > false_alarms / 20


def test_the_baseline_has_its_curve_and_its_own_threshold(show):
    study = hm.study(classifier(400), baseline=classifier(400, seed=1), threshold="recall>=0.8")
    page = show(study)
    shown = float(page.inner_text("#baseline-threshold"))
    assert study.baseline.at(shown).tp == study.baseline.tp
    assert shown == pytest.approx(study.baseline.threshold, rel=1e-3)
    assert f"at threshold {shown}, chosen by recall>=0.8" in page.inner_text(".subjects")
    assert float(page.get_attribute("#roc-chart circle.baseline", "cx")) == pytest.approx(44 + 240 * study.baseline.fpr)
    assert page.locator("#roc-chart path.baseline").bounding_box()["width"] > 200


def test_without_javascript_the_counts_and_curves_are_there(show):
    result = classifier(1000)
    page, scripted = show(result, reader={"java_script_enabled": False}), show(result)
    assert_shows(page, result.at(0.5))
    assert not page.is_visible("#slider")
    for path in ("#roc-chart path.model", "#pr-chart path.model", "#scores-chart path.hits"):
        ours, theirs = (one.locator(path).bounding_box() for one in (page, scripted))
        assert [ours["width"], ours["height"]] == pytest.approx([theirs["width"], theirs["height"]], abs=1)
        assert ours["height"] > 50
