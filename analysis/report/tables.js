// Sorts a table by the column whose heading is clicked, on true values rather than their text.

// A number as tables write it: 1,066 or -2.5e-3 or inf, and for rates <0.1 or >99.9.
const NUMBER = /([<>]?(?:(?<![\w)])-)?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[-+]?\d+)?|\binf\b))/;
const compareValues = (a, b) => (a > b) - (a < b);

function numberOf(text) {
  const nudge = { "<": 1 - 1e-9, ">": 1 + 1e-9 }[text[0]] ?? 1;
  return nudge * Number(text.replace(/[<>,]/g, "").replace("inf", "Infinity"));
}

// Text is split around its numbers, so that "114 to 120" comes before "1,066 to 1,100".
function keyOf(cell) {
  if ("value" in cell.dataset) return ["", Number(cell.dataset.value)];
  if (cell.textContent === "") return null;
  const parts = cell.textContent.toLowerCase().split(NUMBER);
  return parts.map((part, index) => (index % 2 ? numberOf(part) : part));
}

function compareKeys(a, b) {
  for (let index = 0; index < Math.min(a.length, b.length); index++) {
    const order = compareValues(a[index], b[index]);
    if (order) return order;
  }
  return a.length - b.length;
}

function sortBy(heading, rows) {
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  const keyed = rows.map((row) => ({ row, key: keyOf(row.cells[heading.cellIndex]) }));
  // Empty cells go last in both directions, and equal ones keep the report's own order.
  keyed.sort(({ key: a }, { key: b }) => (a && b ? direction * compareKeys(a, b) : !a - !b));
  heading.closest("table").tBodies[0].append(...keyed.map(({ row }) => row));
}

for (const table of document.querySelectorAll("table")) {
  const rows = [...table.tBodies[0].rows];
  for (const heading of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(heading, rows));
    heading.append(button);
  }
}

for (const cell of document.querySelectorAll("td.rate")) {
  cell.style.setProperty("--rate", cell.dataset.value);
}
