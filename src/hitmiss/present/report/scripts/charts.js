// Draws the explorer's charts, in the frames that the templates give them. charts.py draws their first state.
import { clamp, say } from "./common.js";

const BARS = { left: 14, width: 272, middle: 110, height: 88, bins: 25 };
export const CURVE_AXES = { "roc-chart": ["fpr", "recall"], "pr-chart": ["recall", "precision"] };
export const plotted = (at, [x, y]) => [44 + 240 * at[x], 210 - 200 * at[y]];
export const scoreAt = (x, [low, high]) => low + ((high - low) * (x - BARS.left)) / BARS.width;
const barsX = (score, [low, high]) => BARS.left + BARS.width * clamp((score - low) / (high - low), 0, 1);

// All scores; or, where the threshold is within a bar of either end, the tenth or hundredth around it.
export function scoreWindow(thresholds, value) {
  let [low, high] = [thresholds[0], thresholds.at(-1)];
  const gap = Math.min(value - low, high - value);
  for (let turn = 0; turn < 9 && gap > 0 && gap < (high - low) / BARS.bins; turn++) {
    if (value - low === gap) high = low + (high - low) / 10;
    else low = high - (high - low) / 10;
  }
  return [low, high];
}

// On a logarithmic scale, or the few scores near the threshold would vanish beside the many at the ends.
export function drawScores(chart, thresholds, metrics, range) {
  const [low, high] = range;
  const firstFrom = (score) => thresholds.findIndex((held) => held >= score - (high - low) * 1e-9);
  const wanted = Array.from({ length: BARS.bins + 1 }, (_, bin) => firstFrom(low + ((high - low) * bin) / BARS.bins));
  const edges = [...new Set(wanted)];
  const reaching = (place, key) => (place === thresholds.length - 1 ? 0 : metrics[place][key]);
  const sides = ["tp", "fp"].map((key) =>
    edges.slice(1).map((next, bin) => reaching(edges[bin], key) - reaching(next, key)),
  );
  const tallest = Math.log1p(Math.max(...sides.flat())) || 1;
  sides.forEach((counts, side) => {
    const bars = counts.map((count, bin) => {
      const [left, right] = [edges[bin], edges[bin + 1]].map((place) => barsX(thresholds[place], range));
      const height = ((side ? 1 : -1) * BARS.height * Math.log1p(count)) / tallest;
      return `M${left} ${BARS.middle}v${height}h${Math.max(right - left - 1, 1)}V${BARS.middle}z`;
    });
    chart.querySelector(side ? "path.false_alarms" : "path.hits").setAttribute("d", bars.join(""));
  });
  const whole = thresholds.at(-1) - thresholds[0];
  const digits = 3 + Math.round(Math.log10(whole / (high - low)));
  chart.querySelectorAll(".tick").forEach((tick, place) => {
    tick.textContent = Number((low + ((high - low) * place) / 2).toPrecision(digits));
  });
  chart.querySelector(".title").textContent = say(high - low < whole ? "score_zoomed" : "score");
}

export function moveCursor(chart, value, range) {
  chart.querySelector(".cursor").setAttribute("d", `M${barsX(value, range)} 20V200`);
  chart.querySelector(".veil").setAttribute("width", barsX(value, range) - BARS.left);
}

// `name` is "model" or "baseline".
export function drawCurve(chart, name, metrics) {
  const ends = chart.id === "roc-chart" && metrics.length ? [1, 0].map((end) => [{ fpr: end, recall: end }]) : [[], []];
  const points = [...ends[0], ...metrics, ...ends[1]].map((at) => plotted(at, CURVE_AXES[chart.id]));
  const drawn = points.filter(([x, y]) => Number.isFinite(x + y)).map((point) => point.join(" "));
  chart.querySelector(`path.${name}`).setAttribute("d", drawn.length ? `M${drawn.join("L")}` : "");
}

export function moveDot(chart, name, at = {}) {
  const dot = chart.querySelector(`circle.${name}`);
  const [x, y] = plotted(at, CURVE_AXES[chart.id]);
  const isDefined = Number.isFinite(x + y);
  dot.setAttribute("display", isDefined ? "inline" : "none");
  dot.setAttribute("cx", isDefined ? x : 0);
  dot.setAttribute("cy", isDefined ? y : 0);
}
