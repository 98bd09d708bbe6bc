"""`hitmiss explain`"""

import os
from typing import Annotated

from hitmiss.cli import options as shared
from hitmiss.cli.options import METRICS, flag
from hitmiss.core.summary import Section
from hitmiss.core.threads import set_threads
from hitmiss.evaluate import detectors
from hitmiss.present import terminal
from hitmiss.present.output_files import check_not_input


def explain(
    truth: shared.Truth,
    predictions: shared.Predictions,
    source: Annotated[
        str | None,
        flag(
            METRICS,
            "The protocol to start from, with any rules after commas: coco,crowds=remove.",
            "PROTOCOL",
            "--from",
        ),
    ] = None,
    target: Annotated[str | None, flag(METRICS, "The protocol to end at.", "PROTOCOL", "--to")] = None,
    geometry: shared.GeometryChoice = shared.Geometry.box,
    sigmas: shared.Sigmas = None,
    boxes: shared.Boxes = None,
    truth_boxes: shared.TruthBoxes = None,
    names: shared.Names = None,
    images: shared.Images = None,
    image_size: shared.ImageSize = None,
    split: shared.Split = None,
    class_offset: shared.ClassOffset = None,
    unknown_images: shared.Unknown = shared.UnknownImages.error,
    score_position: shared.Position = None,
    image_labels: shared.ImageLabels = None,
    hierarchy: shared.Hierarchy = None,
    encoding: shared.Encoding = None,
    threads: shared.Threads = None,
    as_json: shared.Json = False,
    plots: shared.Plots = None,
) -> None:
    """Show why two protocols give different mAP, one rule at a time.

    Without --from and --to, show mAP under every protocol that applies.
    """
    options = shared.input_options(locals())
    set_threads(threads)
    ends = [None if text is None else shared.parse_protocol(text) for text in (source, target)]
    found = detectors.explain(truth, predictions, *ends, **options)
    if plots is not None:
        from hitmiss.present.figures.folder import save_figure
        from hitmiss.present.figures.waterfall import explanation

        check_not_input(path := os.path.join(plots, "explain.png"), found._files.absolute())
        save_figure(lambda ax: explanation(found, ax=ax), path)
    if as_json:
        terminal.print_json(found.to_dict())
    else:
        terminal.print_sections([*found._sections(), Section("", note=found.signature, apart=True)])
    terminal.print_findings(found.findings)
