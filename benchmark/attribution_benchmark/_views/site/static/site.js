// Sorting, copying, and opening the section or the compute budget that an address names. Every page can be read without this.

for (const table of document.querySelectorAll("table:not(.overview table)")) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.type = "button";
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const texts = [...table.querySelectorAll("tbody tr")].map(row => textOf(row, column)).filter(Boolean);
      const numeric = column > 0 && texts.some(text => !isNaN(parseFloat(text)));
      const before = heading.getAttribute("aria-sort");
      const ascending = before ? before === "descending" : !numeric || button.textContent === "Rank";
      headings.forEach(other => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      for (const body of table.tBodies) {
        body.append(...[...body.rows].sort((a, b) => compare(textOf(a, column), textOf(b, column), numeric, ascending)));
      }
    });
  });
}

for (const block of document.querySelectorAll("pre")) {
  const button = Object.assign(document.createElement("button"), { type: "button", className: "copy", textContent: "Copy" });
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(block);
    await navigator.clipboard?.writeText(block.textContent).catch(() => document.execCommand("copy"));
    button.textContent = navigator.clipboard ? "Copied" : "Selected";
  });
  block.after(button);
}

function textOf(row, column) {
  return row.cells[column].textContent.trim();
}

function compare(first, second, numeric, ascending) {
  const [a, b] = [first, second].map(text => (numeric ? isNaN(parseFloat(text)) : !text));
  if (a || b) return a - b; // empty cells stay last
  const order = numeric ? parseFloat(first) - parseFloat(second) : 0;
  return (ascending ? 1 : -1) * (order || first.localeCompare(second, "en", { numeric: true }));
}

function openNamedSection(hash) {
  const named = document.getElementById(hash.slice(1));
  if (named instanceof HTMLDetailsElement) {
    named.open = true;
    named.scrollIntoView();
    named.querySelector("summary").focus({ preventScroll: true });
  } else if (named?.dataset.division) {
    const form = named.closest("form");
    form.elements.division.value = named.dataset.division;
    form.scrollIntoView();
  }
}

addEventListener("hashchange", () => openNamedSection(location.hash));
addEventListener("load", () => openNamedSection(location.hash));
