// Draws pictures and shapes, in the image's own pixels.
import { clamp, element } from "./common.js";
import { isDetector, isMiss, listing, picturesOf } from "./listing.js";

// Mirrored in detector_scenes.py.
const CROP_CONTEXT = 2.2;
const LEAST_CROP = 64;

export const sizeOf = (image) => (isDetector ? listing.images[image].slice(1) : picturesOf(image)[0].slice(3));
export const overlaps = ([x, y, width, height], [left, top, across, down]) =>
  x < left + across && left < x + width && y < top + down && top < y + height;

// The picture and its sharper patches, as far as they reach into the `view`.
export function backdrop(image, view) {
  const [width, height] = sizeOf(image);
  const pictures = picturesOf(image).filter(([, ...box]) => !view || overlaps(box, view));
  return [
    element("rect", { class: "blank", width, height }),
    ...pictures.map(([href, x, y, width, height]) =>
      element("image", { href, x, y, width, height, preserveAspectRatio: "none" }),
    ),
  ];
}

// A shape is its box, and then the paths of any lines and dots.
export function mark([x, y, width, height, lines, dots], names, title = "") {
  const path = lines || (dots && width + height < 1 ? "" : `M${x} ${y}h${width}v${height}h${-width}z`);
  return element(
    "g",
    { class: names },
    element("path", { class: "halo", d: path }),
    element("path", { d: path }),
    ...(dots ? [element("path", { class: "dots", d: dots })] : []),
    ...(title ? [element("title", {}, title)] : []),
  );
}

// The error's own shape, and that of its counterpart or null.
export function shapesOf(error) {
  const paths = listing.scenes[error.image]?.outlines[error.place] ?? [[], []];
  return [error.shape, error.other_shape].map((box, side) => box && [...box, ...paths[side]]);
}

export const lookOf = (error) => (isMiss(error) ? "missed" : "false_alarm");

// A square around the error, inside the image where it fits.
export function viewOf(error) {
  const size = sizeOf(error.image);
  if (!isDetector) return [0, 0, ...size];
  const [x, y, width, height] = error.shape;
  const side = Math.min(
    Math.max(CROP_CONTEXT * Math.max(width, height), LEAST_CROP),
    1.04 * Math.max(...size, width, height),
  );
  const isOutside = !overlaps([x, y, width + 1, height + 1], [0, 0, ...size]);
  const start = (centre, length) => {
    if (isOutside) return centre - side / 2;
    return side > length ? (length - side) / 2 : clamp(centre - side / 2, 0, length - side);
  };
  return [start(x + width / 2, size[0]), start(y + height / 2, size[1]), side, side];
}

export function cropOf(error) {
  const view = viewOf(error);
  const [own, other] = isDetector ? shapesOf(error) : [];
  const marks = [...(other ? [mark(other, "other")] : []), ...(own ? [mark(own, lookOf(error))] : [])];
  return element(
    "svg",
    { class: "scene", viewBox: view.join(" "), "aria-hidden": true },
    ...backdrop(error.image, view),
    ...marks,
  );
}
