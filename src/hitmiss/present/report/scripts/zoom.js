// Zooms and pans an SVG with the wheel, a drag, two fingers or the keys.
import { clamp } from "./common.js";

const PAN_KEYS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOM_KEYS = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 };

// `moved` gets the function that takes a box in the image to one on the stage.
export function zoomable(stage, moved) {
  const pointers = new Map();
  let [left, top, scale, least] = [0, 0, 1, 0];

  function update() {
    const view = [left, top, stage.clientWidth / scale, stage.clientHeight / scale];
    stage.querySelector("svg").setAttribute("viewBox", view.join(" "));
    moved(([x, y, width, height]) => [x - left, y - top, width, height].map((value) => value * scale));
  }

  // The first box that is fitted after `isWhole` sets how far out one can zoom.
  function fit([x, y, width, height], isWhole = false) {
    scale = 0.98 * Math.min(stage.clientWidth / width, stage.clientHeight / height);
    if (isWhole) least = scale / 2;
    left = x + (width - stage.clientWidth / scale) / 2;
    top = y + (height - stage.clientHeight / scale) / 2;
    update();
  }

  function pan(across, down) {
    left -= across / scale;
    top -= down / scale;
    update();
  }

  function zoom(factor, x = stage.clientWidth / 2, y = stage.clientHeight / 2) {
    const next = clamp(scale * factor, least, Math.max(60, scale));
    left += x / scale - x / next;
    top += y / scale - y / next;
    scale = next;
    update();
  }

  function pointOf(event) {
    const corner = stage.getBoundingClientRect();
    return [event.clientX - corner.left, event.clientY - corner.top];
  }

  function drag(event) {
    if (!pointers.has(event.pointerId)) return;
    const [before, now] = [pointers.get(event.pointerId), pointOf(event)];
    const other = [...pointers.values()].find((point) => point !== before);
    const distance = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
    pointers.set(event.pointerId, now);
    if (other) zoom(distance(now) / distance(before), ...other);
    else pan(now[0] - before[0], now[1] - before[1]);
  }

  stage.addEventListener("pointerdown", (event) => {
    pointers.set(event.pointerId, pointOf(event));
    stage.setPointerCapture(event.pointerId);
  });
  stage.addEventListener("pointermove", drag);
  stage.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));
  stage.addEventListener("dblclick", (event) => zoom(2, ...pointOf(event)));
  const onWheel = (event) => {
    event.preventDefault();
    zoom(2 ** -clamp(event.deltaY / 250, -1, 1), ...pointOf(event));
  };
  stage.addEventListener("wheel", onWheel, { passive: false });
  stage.closest("dialog").addEventListener("keydown", (event) => {
    if (event.key in ZOOM_KEYS) zoom(ZOOM_KEYS[event.key]);
    else if (event.shiftKey && event.key in PAN_KEYS) pan(...PAN_KEYS[event.key].map((step) => 60 * step));
  });
  return { fit, zoom, update };
}
