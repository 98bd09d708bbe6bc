"""Works out a ranking of several models. `ranked` is the one way to it, for the command and for Python alike."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from hitmiss.core.document import Message
from hitmiss.core.errors import InputError, option
from hitmiss.core.export import signature_of
from hitmiss.core.findings import Finding, note, undefined, warnings_first
from hitmiss.core.wording import listing, quoted, said
from hitmiss.stats.intervals import Interval
from hitmiss.stats.resamples import Settings
from hitmiss.stats.slicing import slice_units
from hitmiss.stats.targets import Target, check_comparable, paired_baseline, parse_target
from hitmiss.stats.tuning import at_any
from hitmiss.studies.analysis import named_slicings
from hitmiss.studies.places import Best, Place, mean_interval, places_of
from hitmiss.studies.request import Request
from hitmiss.studies.runs import Run, run_of
from hitmiss.tasks.evaluation import Evaluation

# Other notes are about one model's own tables, which a ranking does not show.
_NOTES_KEPT = ("columns-picked", "rows-ignored", "class-numbering-inferred", "box-format-inferred")


@dataclass(frozen=True, kw_only=True, eq=False)
class Standings:
    methods: dict[str, list[Run]]
    targets: list[Target]  # the first is what they are ranked by
    class_key: str
    settings: Settings
    details: list[Message]  # how much was evaluated
    signature: str
    said: list[Finding]
    input_files: list[str]

    @property
    def metric(self) -> str:
        return self.targets[0].names()[0]

    @cached_property
    def _ranked(self) -> tuple[dict[str, Place], Best | None]:
        measured = {name: [run.metrics[self.metric] for run in runs] for name, runs in self.methods.items()}
        flattery = {name: sum(run.flattery for run in runs) / len(runs) for name, runs in self.methods.items()}
        return places_of(measured, self.targets[0], self.settings, flattery)

    @property
    def places(self) -> dict[str, Place]:
        return self._ranked[0]

    @property
    def best(self) -> Best:
        if (best := self._ranked[1]) is None:
            raise InputError(f"{self.metric} is undefined for every model. Rank by another {option('metric')}.")
        return best

    def intervals(self, target: Target) -> dict[str, Interval]:
        """Of any of the targets, in the order of the ranking."""
        each = {name: [run.metrics[target.names()[0]] for run in self.methods[name]] for name in self.places}
        return {name: mean_interval(runs, target.metric, self.settings) for name, runs in each.items()}

    @cached_property
    def slices(self) -> dict[str, dict[str, tuple[dict[str, Place], Best | None]]]:
        def of_slice(column: str, value: str) -> tuple[dict[str, Place], Best | None]:
            measured = {name: [run.slices[column][value] for run in runs] for name, runs in self.methods.items()}
            return places_of(measured, self.targets[0], self.settings)

        first = next(iter(self.methods.values()))[0]
        return {column: {value: of_slice(column, value) for value in parts} for column, parts in first.slices.items()}

    @cached_property
    def classes(self) -> dict[str, dict[str, float]]:
        """For each class, each model's value of `class_key`."""
        names = dict.fromkeys(name for runs in self.methods.values() for name in runs[0].classes)
        return {
            name: {
                model: sum(run.classes.get(name, math.nan) for run in self.methods[model]) / len(self.methods[model])
                for model in self.places
            }
            for name in names
        }

    @property
    def findings(self) -> list[Finding]:
        lacking = [name for name, place in self.places.items() if math.isnan(place.p)]
        text = f"{self.metric} is undefined for {listing(lacking)}, which therefore cannot be ranked."
        return warnings_first(
            [
                *self.said,
                *[undefined(text, "unranked", metric=self.metric, names=listing(lacking))._replace(severity="warning")]
                * bool(lacking),
            ]
        )


def _targets(evaluations: list[Evaluation], metric: str | None, others: Iterable[str]) -> list[Target]:
    """By default, the first headline that every model has: predicted labels alone have no ROC AUC."""
    first = evaluations[0]
    shared = (key for key in first.layout.headlines if all(one.defined([key]) for one in evaluations))
    targets = [parse_target(first, name) for name in (metric or next(shared, first.headline), *others)]
    if any(target.every_class for target in targets):
        raise InputError("A ranking has one number for each model. Name an average, or one class, as in ap[dog].")
    return list(dict.fromkeys(targets))


def _class_key(first: Evaluation, target: Target) -> str:
    if not first.has_class_rankings or len(first.occurring) < 2:
        return ""
    metric = first.metric_called(target.metric.base, per_class=True)
    return metric.key if metric and metric.key != "accuracy" else first.class_headline


def _of_models(found: dict[Finding, dict[str, None]], count: int) -> list[Finding]:
    """A finding that not all models have says whose it is."""
    return [
        one
        if len(names) == count or one.severity == "note"
        else one._replace(
            message=said(
                f"In {listing(names, 3)}: {one.message}", "of-models", names=listing(names, 3), text=one.message
            )
        )
        for one, names in found.items()
    ]


def ranked(runs: Iterable[tuple[str, Evaluation]], metric: str | None, request: Request) -> Standings:
    """`runs` has a method's name once for each of its runs. Detectors are taken from it one at a time."""
    given = iter(runs)
    if (start := next(given, None)) is None:
        raise InputError("There is no model to rank.")

    def prepared(name: str, evaluation: Evaluation) -> tuple[str, Evaluation]:
        try:
            evaluation = evaluation if evaluation is start[1] else paired_baseline(start[1], evaluation)
            if request.threshold is not None and (evaluation.has_scores or evaluation.has_images):
                evaluation = at_any(evaluation, request.threshold, request.assurance, request.per_class)
        except InputError as error:
            raise InputError(f"{quoted(name)}, beside {quoted(start[0])}: {error}") from None
        return name, evaluation

    ahead = [prepared(*one) for one in ([start] if start[1].has_images else [start, *given])]
    first, targets = ahead[0][1], _targets([one for _, one in ahead], metric, request.metrics or ())
    settings = Settings(request.confidence, request.seed, request.resamples, request.method, is_wish=True).checked()
    slicings = {
        name: {value: units for value, (units, _) in slice_units(first, by).items()}
        for name, by in named_slicings(first, request.by).items()
    }
    methods, found, files = defaultdict[str, list[Run]](list), defaultdict[Finding, dict[str, None]](dict), list[str]()
    class_key = _class_key(first, targets[0])
    for name, evaluation in chain(ahead, (prepared(*one) for one in given)):
        own = [parse_target(evaluation, target.names()[0]) for target in targets]
        for target in own:
            check_comparable([first, evaluation], target)
        methods[name].append(run_of(evaluation, own, slicings, class_key, settings))
        files += evaluation.origin.absolute()
        for one in (*evaluation.input_findings, *(evaluation.tuning.findings if evaluation.tuning else ())):
            if one.severity == "warning" or (one.code in _NOTES_KEPT and evaluation is first):
                found[one][name] = None
    if len(methods) < 2 and len(next(iter(methods.values()))) < 2:
        raise InputError("A ranking needs two models or more, or several runs of one.")
    said = [*_of_models(found, len(methods)), *first.doubts_of_uncertainty()]
    if len({len(runs) > 1 for runs in methods.values()}) > 1:
        single = [name for name, runs in methods.items() if len(runs) == 1]
        said.append(
            note(
                "single-runs",
                f"Of {listing(single)} there is one run, so their training's variation is left out.",
                names=listing(single),
            )
        )
    shown = {name: value for name, value in first.signed_settings.items() if name != "threshold" or not first.tuning}
    shown |= {"metric": targets[0].names()[0], "confidence": settings.confidence, "seed": settings.seed}
    return Standings(
        methods=dict(methods),
        targets=targets,
        class_key=class_key,
        settings=settings,
        details=[one for one in first.layout.details if one.key not in ("n_predictions", "threshold_is", "n_answered")],
        signature=signature_of("rank", {"of": first.task, **shown, "resamples": settings.resamples}),
        said=said,
        input_files=list(dict.fromkeys(files)),
    )
