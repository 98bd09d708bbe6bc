// Sorting, and the class table's search.
(() => {
  const ROWS_AT_FIRST = 25;
  const classTable = document.getElementById("class-table");
  const [search, showAll] = ["search", "show-all"].map((id) => document.getElementById(id));
  const plain = (text) => text.normalize("NFC").toLowerCase();
  let unfolded = false;

  function filterClasses() {
    if (!classTable) return;
    let shown = 0;
    for (const row of classTable.tBodies[0].rows) {
      row.hidden = !plain(row.cells[0].textContent).includes(plain(search.value.trim()));
      shown += !row.hidden;
      row.classList.toggle("folded", !unfolded && shown > ROWS_AT_FIRST);
    }
    showAll.hidden = unfolded || shown <= ROWS_AT_FIRST;
  }

  function sortBy(heading) {
    const table = heading.closest("table");
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const collator = new Intl.Collator(undefined, { numeric: true });
    const compare = (...rows) => {
      const [a, b] = rows.map((row) => row.cells[heading.cellIndex]);
      if (heading.cellIndex === 0) return sign * collator.compare(a.textContent, b.textContent);
      // Undefined values go last in either direction.
      return !a.dataset.order - !b.dataset.order || sign * (a.dataset.order - b.dataset.order) || 0;
    };
    for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    table.tBodies[0].append(...[...table.tBodies[0].rows].sort(compare));
    filterClasses();
  }

  for (const button of document.querySelectorAll(".sortable thead button")) {
    button.addEventListener("click", () => sortBy(button.parentElement));
  }
  search?.addEventListener("input", filterClasses);
  showAll?.addEventListener("click", () => {
    unfolded = true;
    filterClasses();
  });
  filterClasses();
})();
