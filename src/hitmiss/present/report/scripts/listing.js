// The listed errors, and what to say of each. detector_errors.py and classifier_errors.py give their fields.
import { dataOf, element, say } from "./common.js";

export const listing = dataOf("errors-data");
export const isDetector = listing?.task === "detector";
export const MENDED = 2;

export function errorAt(place) {
  return { place, ...Object.fromEntries(listing.fields.map((name, at) => [name, listing.rows[place][at]])) };
}

export const isMiss = (error) => error.kind >= listing.first_miss;
export const picturesOf = (image) => listing.scenes[image]?.pictures ?? [];
const scoreText = (score) => (score === null ? "" : String(Number(score.toPrecision(isDetector ? 3 : 4))));

function badgesOf(error) {
  const change = [null, "broken", "mended"][error.change];
  return [
    ...(error.fault >= 0 ? [element("span", { class: "badge" }, say(`fault_${listing.faults[error.fault]}`))] : []),
    ...(change ? [element("span", { class: `badge ${change}` }, say(change))] : []),
  ];
}

// What lies on the same spot: the label under a false alarm, or the prediction on a missed object.
function counterpartOf(error) {
  const parts = [];
  if (error.other >= 0 && error.other !== error.label) {
    parts.push(say(isMiss(error) ? "taken_for" : "labelled", { name: listing.classes[error.other] }));
  }
  if (isMiss(error) && error.score !== null) parts.push(say("scored", { score: scoreText(error.score) }));
  if (error.overlap !== null && listing.overlap) parts.push(`${listing.overlap}\u00a0${error.overlap.toFixed(2)}`);
  return parts.join(" · ");
}

const withScore = (text, score) => (score === null ? text : `${text} · ${scoreText(score)}`);
export const nameOf = (error) => withScore(listing.classes[error.label], isMiss(error) ? null : error.score);
const kindOf = (error) => say(`kinds.${listing.kinds[error.kind]}`);

// This model's answer and the baseline's. A mended mistake is the baseline's.
function answersOf(error) {
  const [wrong, other] = [error.predicted, error.other].map((code) => listing.classes[code] ?? "–");
  return error.change === MENDED ? [other, wrong] : [wrong, other];
}

// Under a crop, and above the whole image.
export function captionOf(error) {
  const line = (text, name = "") => (text ? [element("span", { class: name }, text)] : []);
  if (isDetector) {
    return [...line(nameOf(error), "name"), ...line(kindOf(error)), ...line(counterpartOf(error)), ...badgesOf(error)];
  }
  const [truth, predicted] = [error.truth, error.predicted].map((code) => listing.classes[code]);
  const others = listing.headings.map((heading, at) => error.cells[at + 1] && `${heading}: ${error.cells[at + 1]}`);
  return [
    ...line(withScore(say("predicted_as", { name: predicted }), error.score), "name"),
    ...line(say("labelled", { name: truth })),
    ...line(`#${error.cells[0]}`),
    ...line(others.filter(Boolean).join(" · ")),
    ...badgesOf(error),
  ];
}

// A row of the table. Each cell is a list of texts and elements.
export function cellsOf(error) {
  const badges = badgesOf(error).flatMap((badge) => [" ", badge]);
  if (isDetector) {
    const where = error.shape.map(Math.round);
    return [
      [element("button", { type: "button", "data-error": error.place }, listing.images[error.image][0])],
      [listing.classes[error.label]],
      [kindOf(error), ...badges],
      [isMiss(error) ? "" : scoreText(error.score)],
      [counterpartOf(error)],
      [`${where[0]}, ${where[1]}${listing.overlap ? ` (${where[2]}×${where[3]})` : ""}`],
    ];
  }
  const [answer, other] = answersOf(error);
  return [
    [error.cells[0]],
    [listing.classes[error.truth]],
    [answer, ...badges],
    ...(listing.has_baseline ? [[other]] : []),
    ...(listing.has_scores ? [[scoreText(error.score)]] : []),
    ...error.cells.slice(1).map((cell) => [cell]),
  ];
}
