{
  const trouble = document.getElementById("trouble");
  const filter = () => document.body.classList.toggle("troubled", trouble.checked);
  trouble.parentElement.hidden = false;
  trouble.addEventListener("change", filter);
  // After Back, the browser ticks the box again, with no event of its own.
  addEventListener("pageshow", () => setTimeout(filter));

  const steps = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const ready = new WeakSet();

  function prepare(table) {
    const frame = table.parentElement, detail = frame.nextElementSibling, top = table.tBodies[0].rows[0];
    const first = top.querySelector("td[title]").cellIndex, last = () => top.cells.length - 1;

    const describe = (cell) => {
      const run = top.cells[cell.cellIndex], row = cell.parentElement;
      detail.textContent = row === top ? run.title : `${row.cells[0].textContent}: ${cell.title || "not in this run"} · ${run.title}`;
    };
    const enter = (cell) => {
      cell.tabIndex = -1;
      cell.focus();
      describe(cell);
    };

    frame.scrollLeft = frame.scrollWidth;
    table.addEventListener("mouseover", ({ target }) => {
      const cell = target.closest("td");
      if (cell?.cellIndex >= first) describe(cell);
    });
    frame.addEventListener("keydown", (event) => {
      const cell = event.target.closest("td"), step = steps[event.key];
      if (event.key === "Enter" && cell) (cell.querySelector("a") ?? top.cells[cell.cellIndex].querySelector("a"))?.click();
      if (!step || event.altKey) return;

      event.preventDefault();
      if (!cell) return enter(top.cells[last()]);

      const rows = [...table.tBodies[0].rows].filter((row) => row.offsetParent);
      const row = rows[rows.indexOf(cell.parentElement) + step[1]] ?? cell.parentElement;
      enter(row.cells[Math.min(last(), Math.max(first, cell.cellIndex + step[0]))]);
    });
  }

  function prepareAll() {
    for (const table of document.querySelectorAll("table")) {
      if (!ready.has(table)) prepare(table);
      ready.add(table);
    }
  }

  addEventListener("updated", prepareAll);
  prepareAll();
}
