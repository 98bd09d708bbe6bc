"""Draws the figures of the docs, from the repository's root: python docs/figures/draw.py

The guide's own examples supply the data.
"""

import doctest
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Rectangle

import hitmiss as hm

HERE = Path(__file__).parent
BLUE, VERMILION, GREEN = "#0072B2", "#D55E00", "#009E73"


def guide_values():
    values, guide = {}, (HERE.parent / "guide.md").read_text(encoding="utf-8")
    for example in doctest.DocTestParser().get_examples(guide.replace("```", "")):
        exec(example.source, values)
    return values


def at_rule(result, rule, **options):
    return hm.study(result, threshold=rule, **options).result


def save(name, *drawings, size=(6, 3.8)):
    figure, axes = plt.subplots(1, len(drawings), figsize=size, layout="constrained", squeeze=False)
    for draw, ax in zip(drawings, axes[0], strict=True):
        draw(ax=ax)
    figure.savefig(HERE / f"{name}.png", dpi=110)


def f_scores(result, ax):
    counts = result.at(result.thresholds)
    for beta, colour, dashes in ((0.5, BLUE, "--"), (1, GREEN, "-"), (2, VERMILION, "-.")):
        values = counts.fbeta(beta)
        ax.plot(result.thresholds, values, dashes, color=colour, label=f"F{beta}")
        ax.plot(result.thresholds[values.argmax()], values.max(), "o", color=colour)
    ax.set(xlim=(0, 1), ylim=(0.75, 0.95), yticks=np.linspace(0.75, 0.95, 5), xlabel="Threshold", ylabel="F score")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="lower center", ncols=3)


def overlap(true, guess):
    def draw(ax):
        shared = Rectangle(guess[:2], true[2] - guess[0], true[3] - guess[1], color=BLUE, alpha=0.2, linewidth=0)
        ax.add_patch(shared)
        for box, name, colour, dashes in ((true, "truth", BLUE, "-"), (guess, "prediction", VERMILION, "--")):
            ax.add_patch(Rectangle(box[:2], *box[2:], fill=False, color=colour, linestyle=dashes, linewidth=2))
            ax.text(box[0], 50 if box is guess else -14, name, color=colour)
        iou = hm.iou(true, guess, boxes="xywh")
        ax.set(xlim=(-5, 195), ylim=(-20, 66), aspect=1)
        ax.set_title(f"IoU {iou:.2f}: {'a hit' if iou >= 0.5 else 'a false alarm'}", loc="left")
        ax.axis("off")

    return draw


def worked_examples(table):
    cancer = hm.binary(table["diagnosis"], table["logistic"], positive="malignant", threshold=0.1)
    save("clinical", partial(hm.plot.calibration, cancer), partial(hm.plot.decision_curve, cancer), size=(9.6, 4.6))
    alerts = hm.study(hm.classification("examples/payments.csv"), threshold="top=100").result
    save("alerts", partial(hm.plot.gains, alerts), partial(hm.plot.lift, alerts), size=(9.6, 4.2))
    files = "examples/pedestrians_truth.json", "examples/pedestrians_predictions.csv"
    people = hm.detection(*files, protocol="caltech", objects="height>=50", threshold="fppi<=0.1")
    save("pedestrians", partial(hm.plot.miss_rate, people), size=(6, 4.2))


if __name__ == "__main__":
    guide = guide_values()
    fraud = at_rule(guide["fraud"], "recall>=0.8")
    save("spam", lambda ax: hm.plot.thresholds(at_rule(guide["spam"], "precision>=0.99"), ax=ax))
    save("cancer", lambda ax: hm.plot.scores(at_rule(guide["cancer"], "recall>=0.95", assurance=0.95), ax=ax))
    save("rare", lambda ax: hm.plot.roc(fraud, ax=ax), lambda ax: hm.plot.pr(fraud, ax=ax), size=(8.6, 4.2))
    save("beta", lambda ax: f_scores(guide["spam"], ax))
    save("iou", *(overlap(guide["plate"], guess) for guess in guide["guesses"]), size=(8.6, 1.7))
    save("plates", lambda ax: hm.plot.average_precision(guide["plates"], ax=ax), size=(6, 4.4))
    worked_examples(guide["table"])
