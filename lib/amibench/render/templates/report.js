"use strict";
const form = document.getElementById("filters");
const matrix = document.getElementById("matrix");
const dialog = document.querySelector("dialog");
const rows = [...matrix.querySelectorAll("tr[data-subject]")];
const cells = [...matrix.querySelectorAll(".cell")];
const cellsOf = (row) => [...row.querySelectorAll(".cell:not(.out)")];
let entry = null;

// The matrix is one stop for the Tab key; the arrow keys move within it.
function enterAt(cell) {
  if (entry) entry.tabIndex = -1;
  entry = cell;
  if (entry) entry.tabIndex = 0;
}

function filter() {
  const { subject, edit, verdict, note } = Object.fromEntries(new FormData(form));
  const words = subject.toLowerCase().split(/\s+/);
  const wanted = (cell) =>
    (!edit || cell.dataset.edit === edit) && [verdict, note].every((name) => !name || cell.classList.contains(name));
  for (const row of rows) {
    const named = words.every((word) => row.dataset.subject.toLowerCase().includes(word));
    for (const cell of row.querySelectorAll(".cell")) cell.classList.toggle("out", !named || !wanted(cell));
    row.hidden = cellsOf(row).length === 0;
  }
  // Subjects of one store say once what it protects.
  const notes = [...matrix.querySelectorAll("tr:not([hidden]) .protects")];
  notes.forEach((said, index) => (said.hidden = said.dataset.store === notes[index - 1]?.dataset.store));
  for (const group of matrix.tBodies) group.hidden = !group.querySelector(".cell:not(.out)");
  const shown = cellsOf(matrix);
  document.getElementById("matches").textContent = `${shown.length} of ${cells.length} cells`;
  enterAt(shown[0]);
}

function neighbour(cell, key) {
  const shown = cellsOf(matrix);
  const row = cellsOf(cell.closest("tr"));
  const column = shown.filter((other) => other.dataset.edit === cell.dataset.edit);
  return {
    ArrowLeft: shown[shown.indexOf(cell) - 1],
    ArrowRight: shown[shown.indexOf(cell) + 1],
    ArrowUp: column[column.indexOf(cell) - 1],
    ArrowDown: column[column.indexOf(cell) + 1],
    Home: row[0],
    End: row.at(-1),
  }[key];
}

// The address names the open cell, so that it can be passed on.
function show(hash) {
  const cell = cells.find((other) => other.hash === hash);
  if (!cell) return dialog.close();
  const evidence = document.getElementById(hash.slice(1)).cloneNode(true);
  evidence.removeAttribute("id");
  evidence.querySelector("h2").id = "shown-title";
  document.getElementById("shown").replaceChildren(evidence);
  history.replaceState(null, "", hash);
  cell.focus();
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

matrix.addEventListener("click", (event) => {
  const cell = event.target.closest(".cell");
  if (!cell || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  show(cell.hash);
});
matrix.addEventListener("focusin", (event) => enterAt(event.target));
matrix.addEventListener("keydown", (event) => {
  const next = !event.altKey && !event.metaKey && neighbour(event.target, event.key);
  if (!next) return;
  event.preventDefault();
  next.focus();
});
dialog.addEventListener("click", (event) => {
  const box = dialog.getBoundingClientRect();
  const outside = event.x < box.left || event.x > box.right || event.y < box.top || event.y > box.bottom;
  if (event.target === dialog && outside) dialog.close();
});
dialog.addEventListener("close", () => {
  if (!dialog.open && cells.some((cell) => cell.hash === location.hash)) history.replaceState(null, "", "#");
});
form.addEventListener("input", filter);
form.addEventListener("reset", () => setTimeout(filter));
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", () => show(location.hash));

document.body.classList.add("scripted");
for (const cell of cells) cell.tabIndex = -1;
form.hidden = false;
filter();
show(location.hash);
