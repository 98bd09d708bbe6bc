// The threshold explorer's controls.
import { CURVE_AXES, drawCurve, drawScores, moveCursor, moveDot, plotted, scoreAt, scoreWindow } from "./charts.js";
import { asCount, asRate, byId, dataOf, say, whenShown } from "./common.js";
import { cheapest, fBeta, metricsAlong, placeMeeting, placeOf } from "./counts.js";

const COUNTS = ["tp", "fp", "fn", "tn", "flagged"];

// With a decimal point or comma, or as a percentage.
function typedNumber(input) {
  const text = input.value.trim().replace(",", ".").replace("−", "-");
  const value = text.endsWith("%") ? Number(text.slice(0, -1)) / 100 : text ? Number(text) : Number.NaN;
  input.setAttribute("aria-invalid", text !== "" && !Number.isFinite(value));
  return value;
}

function startExplorer(data) {
  const [typed, slider, target, note] = ["threshold", "slider", "target", "explorer-note"].map(byId);
  const [scoresChart, curveCharts] = [byId("scores-chart"), Object.keys(CURVE_AXES).map(byId).filter(Boolean)];
  const thresholds = data.thresholds.map(Number);
  let series = data.series[0];
  let metrics;
  let range;

  function showPlace(place, text = data.thresholds[place], keepsRange = false) {
    const at = { ...metrics[place], fbeta: fBeta(metrics[place], Number(byId("beta").value)) };
    typed.value = text;
    typed.removeAttribute("aria-invalid");
    slider.value = place;
    slider.setAttribute("aria-valuetext", text);
    for (const cell of document.querySelectorAll("#explorer [data-value]")) {
      const value = at[cell.dataset.value];
      const format = COUNTS.includes(cell.dataset.value) ? asCount : asRate;
      cell.textContent = Number.isNaN(value) ? say("undefined") : format(value);
    }
    const share = (100 * at.flagged) / (series.positives + series.negatives);
    byId("flagged-share").textContent = series.negatives === null ? "" : `${Number(share.toPrecision(3))}%`;
    if (!keepsRange) range = scoreWindow(thresholds, thresholds[place]);
    drawScores(scoresChart, thresholds, metrics, range);
    moveCursor(scoresChart, Number(text), range);
    for (const chart of curveCharts) moveDot(chart, "model", at);
  }

  function choose(place, keepsRange = false) {
    target.value = note.textContent = "";
    showPlace(place, data.thresholds[place], keepsRange);
  }

  function showTyped() {
    const value = typedNumber(typed);
    if (!Number.isFinite(value)) {
      note.textContent = say("no_number", { text: typed.value });
      return showPlace(slider.valueAsNumber);
    }
    const { place, isExact } = placeOf(value, thresholds, metrics);
    note.textContent = isExact ? "" : say("nearest", { typed: value, held: data.thresholds[place] });
    showPlace(place, isExact && value !== thresholds[place] ? String(value) : data.thresholds[place]);
  }

  function meetTarget() {
    const wanted = typedNumber(target);
    if (!Number.isFinite(wanted)) return;
    const place = placeMeeting(metrics, byId("target-metric").value, wanted > 1 ? wanted / 100 : wanted);
    note.textContent = say(place < 0 ? "target_unmet" : "target_met");
    if (place >= 0) showPlace(place);
  }

  function showSeries() {
    const before = series;
    const lane = byId("iou").selectedIndex;
    series = data.series[byId("series").selectedIndex];
    metrics = metricsAlong(series, lane, thresholds.length);
    const other = series.baseline ? metricsAlong(series.baseline, lane, series.baseline.length) : [];
    for (const chart of curveCharts) {
      drawCurve(chart, "model", metrics);
      drawCurve(chart, "baseline", other);
      moveDot(chart, "baseline", other[series.baseline?.start]);
    }
    byId("baseline-threshold")?.replaceChildren(series.baseline?.threshold ?? "–");
    if (series.negatives !== null) {
      const [x, y] = plotted({ x: 0, y: series.positives / (series.positives + series.negatives) }, ["x", "y"]);
      byId("pr-chart").querySelector(".luck").setAttribute("d", `M${x} ${y}h240`);
    }
    // Where each class has a threshold of its own, that is shown until the reader sets one.
    if (data.has_own_thresholds && typed.value === data.thresholds[before.start]) choose(series.start);
    else showTyped();
  }

  function onPointer(chart, placeAt) {
    const follow = (event) => {
      if (!event.buttons) return;
      const place = placeAt(new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse()));
      if (place >= 0) choose(place, chart === scoresChart);
    };
    chart.addEventListener("pointerdown", follow);
    chart.addEventListener("pointermove", follow);
  }

  onPointer(scoresChart, ({ x }) => cheapest(thresholds, (held) => Math.abs(held - scoreAt(x, range))));
  for (const chart of curveCharts) {
    const distance = ([x, y], point) => Math.hypot(x - point.x, y - point.y);
    onPointer(chart, (point) => cheapest(metrics, (at) => distance(plotted(at, CURVE_AXES[chart.id]), point)));
  }
  slider.addEventListener("input", () => choose(slider.valueAsNumber));
  typed.addEventListener("change", () => {
    target.value = "";
    showTyped();
  });
  for (const id of ["target", "target-metric"]) byId(id).addEventListener("change", meetTarget);
  byId("beta").addEventListener("change", showTyped);
  for (const id of ["series", "iou"]) {
    byId(id).addEventListener("change", () => {
      target.value = "";
      showSeries();
    });
  }
  byId("reset").addEventListener("click", () => choose(series.start));
  whenShown(showSeries);
}

if (byId("explorer-data")) startExplorer(dataOf("explorer-data"));
