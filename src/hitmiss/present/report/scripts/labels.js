// Puts labels beside their shapes, where they cover no small shape and no other label.
import { element } from "./common.js";
import { overlaps } from "./drawing.js";

const LABEL_HEIGHT = 15;
const MOST_LABELS = 80;
// On the screen. A larger shape can spare the room.
const SMALL_AREA = 120 * 120;
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "600 11px system-ui, sans-serif";

// `marks` have a `box` on the screen, and a `look`; those with a `text` are labelled, in their order.
export function placeLabels(layer, marks) {
  const screen = [0, 0, layer.clientWidth, layer.clientHeight];
  const visible = marks.filter(({ box }) => overlaps(box, screen));
  const taken = visible.map(({ box }) => box).filter(([, , width, height]) => width * height < SMALL_AREA);
  const labels = [];
  for (const { box, look, text } of visible.filter((one) => one.text).slice(0, MOST_LABELS)) {
    const [x, y, width, height] = box;
    const length = Math.ceil(ruler.measureText(text).width) + 8;
    const [above, below, flushRight] = [y - LABEL_HEIGHT - 2, y + height + 2, x + width - length];
    const corners = [
      [x, above],
      [x, below],
      [flushRight, above],
      [flushRight, below],
      [x + width + 2, y],
      [x - length - 2, y],
    ];
    const free = [...corners, [Math.max(x, 0) + 2, Math.max(y, 0) + 2]]
      .map((corner) => [...corner, length, LABEL_HEIGHT])
      .filter(([left, top]) => left >= 0 && top >= 0 && left + length <= screen[2] && top + LABEL_HEIGHT <= screen[3])
      .find((place) => !taken.some((other) => overlaps(place, other)));
    if (!free) continue;
    taken.push(free);
    labels.push(element("span", { class: look, style: `left:${free[0]}px;top:${free[1]}px` }, text));
  }
  layer.replaceChildren(...labels);
}
