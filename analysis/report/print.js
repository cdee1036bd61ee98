// On paper nothing unfolds or scrolls: folded tables are opened, and wide ones cut into parts.

// In the screen's pixels: a page is about 700 wide, and tables are printed at 2/3 of their size.
const PAGE = 1000;
const WIDEST_COLUMN = 400; // wider text wraps

function columnGroups(table) {
  const headings = [...table.tHead.rows[0].cells];
  const widths = headings.map((cell) => Math.min(cell.offsetWidth, WIDEST_COLUMN));
  // Every part repeats the columns that name a row.
  const naming = headings[0].textContent === "Rank" ? [0, 1] : [0];
  const groups = [[...naming]];
  for (let column = naming.length; column < widths.length; column++) {
    const used = groups.at(-1).reduce((sum, index) => sum + widths[index], 0);
    if (used + widths[column] > PAGE && groups.at(-1).length > naming.length) {
      groups.push([...naming]);
    }
    groups.at(-1).push(column);
  }
  return groups;
}

function part(table, columns) {
  const copy = table.cloneNode(true);
  for (const row of copy.rows) row.replaceChildren(...columns.map((index) => row.cells[index]));
  copy.className = "part";
  return copy;
}

let opened = [];

addEventListener("beforeprint", () => {
  opened.push(...document.querySelectorAll("details:not([open])"));
  for (const details of opened) details.open = true;
  const tables = [...document.querySelectorAll("table:not(.part, .cut)")];
  for (const [table, groups] of tables.map((each) => [each, columnGroups(each)])) {
    if (groups.length === 1) continue;
    table.after(...groups.map((columns) => part(table, columns)));
    table.className = "cut";
  }
});

addEventListener("afterprint", () => {
  for (const details of opened.splice(0)) details.open = false;
  for (const table of document.querySelectorAll("table.part")) table.remove();
  for (const table of document.querySelectorAll("table.cut")) table.className = "";
});
