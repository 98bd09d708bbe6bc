// The explorer's numbers. The page holds exact counts at a list of rising thresholds.

// Undoes `_steps` in explorer.py.
function unpacked(steps, length) {
  const counts = new Float64Array(length);
  let place = length - 1;
  for (const step of steps) {
    if (step < 0) place += step;
    else counts[place--] = step;
  }
  for (let lower = length - 2; lower >= 0; lower--) counts[lower] += counts[lower + 1];
  return counts;
}

// The metrics at each threshold, for one IoU.
export function metricsAlong(series, lane, length) {
  const falseAlarms = unpacked(series.false_alarms[lane], length);
  // Sums of weights leave rounding dust.
  const rest = (total, part) => (total - part > total * 1e-10 ? total - part : 0);
  return Array.from(unpacked(series.hits[lane], length), (tp, place) => {
    const fp = falseAlarms[place];
    const [fn, tn] = [rest(series.positives, tp), rest(series.negatives, fp)];
    const [precision, recall] = [tp / (tp + fp), tp / series.positives];
    const [specificity, fpr] = [tn / series.negatives, fp / series.negatives];
    return { tp, fp, fn, tn, flagged: tp + fp, precision, recall, specificity, fpr };
  });
}

export function fBeta({ tp, fp, fn }, beta) {
  return ((1 + beta ** 2) * tp) / ((1 + beta ** 2) * tp + beta ** 2 * fn + fp);
}

// The place of the least `cost`; the last of equals, or -1 if none is a number.
export function cheapest(items, cost) {
  let [best, least] = [-1, Number.POSITIVE_INFINITY];
  items.forEach((item, place) => {
    if (cost(item) <= least) [best, least] = [place, cost(item)];
  });
  return best;
}

// The counts at a typed threshold are known if they are the same at the held ones on both sides of it.
export function placeOf(value, thresholds, metrics) {
  const above = thresholds.findIndex((held) => held >= value);
  if (above < 0) return { place: thresholds.length - 1, isExact: metrics.at(-1).flagged === 0 };
  if (above === 0 || thresholds[above] === value || metrics[above - 1].flagged === metrics[above].flagged) {
    return { place: above, isExact: true };
  }
  return { place: value - thresholds[above - 1] < thresholds[above] - value ? above - 1 : above, isExact: false };
}

// Of the thresholds that meet a target: the highest for recall, and otherwise the one that finds most.
export function placeMeeting(metrics, key, target) {
  const meets = (at) => at[key] >= target - 1e-12;
  return key === "recall" ? metrics.findLastIndex(meets) : cheapest(metrics, (at) => (meets(at) ? -at.tp : Number.NaN));
}
