// Sorting, and the class table's search.
import { byId, searchable, whenShown } from "./common.js";

const CLASSES_AT_FIRST = 25;
const classTable = byId("class-table");
let areClassesUnfolded = false;

function filterClasses() {
  if (!classTable) return;
  const wanted = searchable(byId("search").value.trim());
  let shown = 0;
  for (const row of classTable.tBodies[0].rows) {
    const matches = searchable(row.cells[0].textContent).includes(wanted);
    shown += matches;
    row.classList.toggle("unmatched", !matches);
    row.classList.toggle("folded", !areClassesUnfolded && shown > CLASSES_AT_FIRST);
  }
  byId("show-all").hidden = areClassesUnfolded || shown <= CLASSES_AT_FIRST;
}

function sortBy(heading) {
  const table = heading.closest("table");
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const collator = new Intl.Collator(undefined, { numeric: true });
  const compare = (...rows) => {
    const [a, b] = rows.map((row) => row.cells[heading.cellIndex]);
    if (heading.classList.contains("text")) return sign * collator.compare(a.textContent, b.textContent);
    // Undefined values go last in either direction.
    return !a.dataset.order - !b.dataset.order || sign * (a.dataset.order - b.dataset.order) || 0;
  };
  for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  table.tBodies[0].append(...[...table.tBodies[0].rows].sort(compare));
  filterClasses();
}

// No button elements, which are left blank where a heading repeats on a printed page.
for (const title of document.querySelectorAll(".sortable thead span:not(:empty)")) {
  title.role = "button";
  title.tabIndex = 0;
  title.addEventListener("click", () => sortBy(title.parentElement));
  title.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    sortBy(title.parentElement);
  });
}
byId("search")?.addEventListener("input", filterClasses);
byId("show-all")?.addEventListener("click", () => {
  areClassesUnfolded = true;
  filterClasses();
});
whenShown(filterClasses);
