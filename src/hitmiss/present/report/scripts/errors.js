// Filters the errors, and lists those that match: as crops where there are pictures, and else as rows.
import { asCount, byId, element, say, searchable, whenShown } from "./common.js";
import { cropOf } from "./drawing.js";
import { captionOf, cellsOf, errorAt, isDetector, listing, picturesOf } from "./listing.js";
import { startViewer } from "./viewer.js";

const ERRORS_AT_FIRST = 12;
const ERRORS_AT_ONCE = 48;

function rowOf(error, headings) {
  const cells = cellsOf(error).map((content, at) => {
    const attributes = { class: "text", ...(at ? { "data-label": headings[at] } : { scope: "row" }) };
    return element(at ? "td" : "th", attributes, ...content.filter(Boolean));
  });
  return element("tr", {}, ...cells);
}

function cardOf(error) {
  return element(
    "button",
    { type: "button", class: "crop", "data-error": error.place },
    cropOf(error),
    ...captionOf(error),
  );
}

function startErrors() {
  const menus = [...document.querySelectorAll("[data-facet]")];
  const [search, crops, table] = ["filter-text", "crops", "error-rows"].map(byId);
  const headings = [...table.querySelectorAll("thead th")].map((heading) => heading.textContent);
  const [imageField, cellsField] = ["image", "cells"].map((name) => listing.fields.indexOf(name));
  const hasPicture = listing.rows.map((row) => picturesOf(row[imageField]).length > 0);
  const textOf = (row) => (isDetector ? listing.images[row[imageField]][0] : row[cellsField].join("\n"));
  const rowTexts = listing.rows.map((row) => searchable(textOf(row)));
  const openViewer = startViewer();
  let [matches, shown] = [[], 0];

  function showMore(count) {
    for (const error of matches.slice(shown, shown + count).map(errorAt)) {
      if (hasPicture[error.place]) crops.append(cardOf(error));
      else table.querySelector("tbody").append(rowOf(error, headings));
    }
    shown = Math.min(shown + count, matches.length);
    table.hidden = !table.querySelector("tbody tr");
    byId("show-more").hidden = shown === matches.length;
    byId("key")?.toggleAttribute("hidden", !crops.firstChild);
    const key = matches.length ? (shown < matches.length ? "shown_of" : "shown_all") : "none_match";
    byId("error-count").textContent = say(key, { shown: asCount(shown), count: asCount(matches.length) });
    byId("error-count").dataset.count = matches.length;
  }

  function applyFilters() {
    const tests = menus
      .filter((menu) => menu.value)
      .map((menu) => [listing.fields.indexOf(menu.dataset.facet), new Set(menu.value.split(" ").map(Number))]);
    const wanted = searchable(search.value.trim());
    const [pictured, others] = [[], []];
    listing.rows.forEach((row, place) => {
      if (tests.every(([field, codes]) => codes.has(row[field])) && rowTexts[place].includes(wanted)) {
        (hasPicture[place] ? pictured : others).push(place);
      }
    });
    for (const menu of menus) menu.parentElement.hidden = "optional" in menu.parentElement.dataset && !menu.value;
    byId("clear-filters").hidden = !wanted && menus.every((menu) => menu.selectedIndex === 0);
    [matches, shown] = [pictured.concat(others), 0];
    crops.replaceChildren();
    table.querySelector("tbody").replaceChildren();
    showMore(ERRORS_AT_FIRST);
  }

  function setFilters(values) {
    for (const menu of menus) menu.value = values[menu.dataset.facet] ?? menu.options[0].value;
    search.value = values.text ?? "";
    applyFilters();
  }

  for (const menu of menus) menu.addEventListener("change", applyFilters);
  search.addEventListener("input", applyFilters);
  byId("clear-filters").addEventListener("click", () => setFilters({}));
  byId("show-more").addEventListener("click", () => showMore(ERRORS_AT_ONCE));
  document.addEventListener("click", ({ target }) => {
    const [link, opener] = [target.closest("[data-filter]"), target.closest("[data-error]")];
    if (link) setFilters(JSON.parse(link.dataset.filter));
    if (opener)
      openViewer(isDetector ? matches : matches.filter((place) => hasPicture[place]), Number(opener.dataset.error));
  });
  whenShown(applyFilters);
}

if (listing) startErrors();
