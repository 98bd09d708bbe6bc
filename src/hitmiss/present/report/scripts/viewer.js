// Shows an error in its whole image.
import { asCount, byId, element, say } from "./common.js";
import { backdrop, lookOf, mark, shapesOf, sizeOf, viewOf } from "./drawing.js";
import { placeLabels } from "./labels.js";
import { captionOf, errorAt, isDetector, listing, MENDED, nameOf, picturesOf } from "./listing.js";
import { zoomable } from "./zoom.js";

// The most important first: the error, its counterpart, the image's other errors, and its hits.
function marksAround(error) {
  if (!isDetector) return [];
  const [own, other] = shapesOf(error);
  const [image, change] = ["image", "change"].map((name) => listing.fields.indexOf(name));
  const isBeside = (row, place) => row[image] === error.image && row[change] !== MENDED && place !== error.place;
  const others = listing.rows.flatMap((row, place) => (isBeside(row, place) ? [errorAt(place)] : []));
  const hits = listing.scenes[error.image]?.hits ?? [];
  return [
    { shape: own, look: lookOf(error), role: "current", text: nameOf(error) },
    ...(other ? [{ shape: other, look: "other", role: "", title: listing.classes[error.other] }] : []),
    ...others.map((one) => ({ shape: shapesOf(one)[0], look: lookOf(one), role: "aside", text: nameOf(one) })),
    ...hits.map(([label, score, shape]) => ({
      shape,
      look: "hit",
      role: "",
      title: `${listing.classes[label]} ${score}`,
    })),
  ];
}

// Gives the function that opens one of a list of errors.
export function startViewer() {
  const [dialog, stage] = ["viewer", "stage"].map(byId);
  let [places, position, marks] = [[], 0, []];
  const current = () => errorAt(places[position]);
  const view = zoomable(stage, (onStage) => {
    const shown = marks.filter(({ look }) => look !== "hit" || byId("show-hits").checked);
    placeLabels(
      byId("labels"),
      shown.map((one) => ({ ...one, box: onStage(one.shape) })),
    );
  });
  const showWhole = () => view.fit([0, 0, ...sizeOf(current().image)], true);

  function showOptions() {
    stage.classList.toggle("without-hits", !byId("show-hits").checked);
    stage.classList.toggle("without-labels", !byId("show-labels").checked);
    view.update();
  }

  function show(wanted) {
    if (!(wanted in places)) return;
    position = wanted;
    const error = current();
    marks = marksAround(error);
    const drawn = marks.map(({ shape, look, role, text, title }) => mark(shape, `${look} ${role}`, text ?? title));
    stage.querySelector("svg").replaceChildren(...backdrop(error.image), ...drawn.reverse());
    const name = isDetector ? [element("span", {}, listing.images[error.image][0])] : [];
    byId("viewer-title").replaceChildren(...captionOf(error), ...name);
    const lacks = error.image in listing.scenes ? (picturesOf(error.image).length ? "" : "no_picture") : "no_scene";
    byId("viewer-note").textContent =
      `${asCount(position + 1)} / ${asCount(places.length)}${lacks && ` · ${say(lacks)}`}`;
    showWhole();
    showOptions();
  }

  const actions = {
    previous: () => show(position - 1),
    next: () => show(position + 1),
    close: () => dialog.close(),
    "zoom-in": () => view.zoom(1.5),
    "zoom-out": () => view.zoom(1 / 1.5),
    "zoom-whole": showWhole,
    "zoom-error": () => view.fit(viewOf(current())),
    "show-hits": showOptions,
    "show-labels": showOptions,
  };
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  dialog.addEventListener("keydown", (event) => {
    const id = { ArrowLeft: "previous", ArrowRight: "next", 0: "zoom-whole", e: "zoom-error", h: "show-hits" }[
      event.key
    ];
    if (id && !(event.shiftKey || event.altKey || event.ctrlKey || event.metaKey)) byId(id).click();
  });
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  window.addEventListener("resize", () => dialog.open && showWhole());

  return (list, place) => {
    places = list;
    dialog.showModal();
    show(list.indexOf(place));
  };
}
