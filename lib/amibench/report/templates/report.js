"use strict";
// A search or a cost alone has no matrix.
const form = document.getElementById("filters") ?? document.createElement("form");
const matrix = document.getElementById("matrix") ?? document.createElement("table");
const sorter = document.getElementById("sort");
const evidenceOf = new Map([...document.querySelectorAll("noscript")].map((held) => ["#" + held.dataset.id, held]));
const dialog = document.querySelector("dialog");
const rows = [...matrix.querySelectorAll("tr[data-subject]")];
const cells = [...matrix.querySelectorAll(".cell")];
const isVisible = (cell) =>
  !cell.closest(".more") || matrix.classList.contains("filtered") || document.getElementById("every").checked;
const cellsOf = (row) => [...row.querySelectorAll(".cell:not(.out)")];
// The page holds no path, but knows where it lies; with that, a command runs from any folder.
const folder = location.protocol === "file:" && decodeURIComponent(location.pathname).match(/^(\/[^:]*)\//)?.[1];
let entry = null;
let opener = null; // the link that opened the evidence, and how far the page was scrolled
// An address names a result, and after two hyphens perhaps one of its variants.
const resultOf = (address) => address.split("--")[0];

// The matrix is one stop for the Tab key; the arrow keys move within it.
function enterAt(cell) {
  if (entry) entry.tabIndex = -1;
  entry = cell;
  if (entry) entry.tabIndex = 0;
}

// A word matches where one of the subject's begins with it: "signed" is not in "unsigned".
const spaced = (text) => " " + text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ").trim();

// "encryption" finds "encrypted".
const stem = (word) => (word.length > 7 ? word.replace(/(ion|ing|ed|s)$/, "") : word);

const LINKING = new Set([" on", " with", " in", " over", " of", " and", " the", " a"]);

function filter() {
  if (!rows.length) return;
  const { subject, edit, verdict, note, variants } = Object.fromEntries(new FormData(form));
  const typed = subject.trim().split(/\s+/).map(spaced).map(stem);
  const words = typed.length > 1 ? typed.filter((word) => !LINKING.has(word)) : typed;
  const wanted = [verdict, note].filter(Boolean);
  const itself = (cell) => wanted.every((name) => cell.classList.contains(name));
  const inAny = (cell) =>
    wanted.every((name) => cell.classList.contains(name) || cell.dataset.variants.split(" ").includes(name));
  matrix.classList.toggle("filtered", Boolean(subject.trim() || edit || wanted.length));
  let byVariant = 0;
  for (const row of rows) {
    const named = words.every((word) => spaced(row.dataset.subject).includes(word));
    for (const cell of row.querySelectorAll(".cell")) {
      const found = named && (!edit || cell.dataset.edit === edit) && inAny(cell);
      byVariant += found && !itself(cell);
      cell.classList.toggle("by-variant", found && !itself(cell));
      cell.classList.toggle("out", !found || !(variants || itself(cell)));
    }
    row.hidden = cellsOf(row).length === 0;
  }
  // Subjects of one store say once what it protects.
  const notes = [...matrix.querySelectorAll("tr:not([hidden]) .protects")];
  notes.forEach((said, index) => (said.hidden = said.dataset.store === notes[index - 1]?.dataset.store));
  for (const group of matrix.tBodies) group.hidden = !group.querySelector(".cell:not(.out)");
  const shown = cellsOf(matrix);
  const visible = shown.filter(isVisible);
  const more = variants ? `, ${byVariant} of them by another variant` : `; ${byVariant} more match in another variant`;
  document.getElementById("matches").textContent = `${visible.length} of ${cells.length} results${byVariant ? more : ""}`;
  if (!visible.includes(entry)) enterAt(visible[0]);
}

// Most points first, or the quickest write. Ties keep the first order, and what was not measured is last.
const ranked = [...document.querySelectorAll(".ranking tbody")].map((body) => [body, [...body.rows]]);
function sort() {
  const chosen = sorter.querySelector(":checked");
  if (!chosen) return;
  const cheapest = chosen.value === "cost";
  const place = (row) => (cheapest ? Number(row.dataset.cost || Number.MAX_VALUE) : -row.dataset[chosen.value]);
  for (const [body, all] of ranked) {
    const sorted = [...all].sort((a, b) => place(a) - place(b));
    if (sorted.some((row, index) => row !== body.rows[index])) body.append(...sorted);
  }
  for (const heading of document.querySelectorAll(".ranking thead th")) {
    if (heading.dataset.name !== chosen.dataset.name) heading.removeAttribute("aria-sort");
    else heading.setAttribute("aria-sort", cheapest ? "ascending" : "descending");
  }
}

function neighbour(cell, key) {
  const shown = cellsOf(matrix).filter(isVisible);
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

// The address names the open cell, so that it can be passed on, and Back and Forward close and open it.
function show(event) {
  const address = resultOf(location.hash);
  const variant = location.hash === address ? null : location.hash;
  unfold(location.hash);
  const gone = document.getElementById("gone");
  if (gone) gone.hidden = evidenceOf.has(address) || !/-T\d+$/.test(address);
  if (gone && !gone.hidden) gone.scrollIntoView({ block: "center" });
  if (!evidenceOf.has(address)) {
    dialog.close("by address");
    // Going back to a section's address would jump to that section, and take the focus there.
    if (opener && opener.from === location.hash) {
      opener.link.focus({ preventScroll: true });
      scrollTo(0, opener.top);
    }
    opener = null;
    return;
  }
  dialog.returnValue = "";
  const opened = history.state?.opened;
  if (!dialog.open && !opened) cells.find((cell) => cell.hash === address)?.focus();
  // A link that was opened afresh has no step before it on this page, so the matrix is made one.
  if (event?.type === "pageshow" && !opened) {
    history.replaceState(null, "", location.href.split("#")[0]);
    history.pushState({ opened: true }, "", variant ?? address);
  }
  const parsed = document.createElement("template");
  parsed.innerHTML = evidenceOf.get(address).textContent;
  const evidence = parsed.content.firstElementChild;
  evidence.removeAttribute("id");
  document.getElementById("shown-title").textContent = evidence.querySelector("h2").textContent;
  evidence.querySelector("h2").remove();
  const command = evidence.querySelector("pre [data-here]");
  if (folder && command) command.textContent = `(cd '${folder.replaceAll("'", "'\\''")}' && ${command.textContent})`;
  document.getElementById("shown").replaceChildren(evidence);
  if (!dialog.open) dialog.showModal();
  document.getElementById("close").focus();
  document.getElementById("scrolled").scrollTop = 0;
  const named = variant && [...evidence.querySelectorAll(".variant")].find((one) => "#" + one.id === variant);
  if (named) {
    named.open = true;
    named.scrollIntoView();
  }
}

// Open the folded section that an address names or lies in.
function unfold(address) {
  const target = document.getElementById(address.slice(1));
  if (!target || dialog.contains(target)) return;
  let details = target.querySelector(":scope > .section") ?? target.closest("details");
  for (; details; details = details.parentElement.closest("details")) {
    if (!details.open) {
      details.open = true;
      target.scrollIntoView();
    }
  }
}

async function copy(button) {
  const command = button.previousElementSibling;
  getSelection().selectAllChildren(command);
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
}

document.addEventListener("click", (event) => {
  if (event.target.matches(".copy")) return copy(event.target);
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || !evidenceOf.has(resultOf(link.hash))) return;
  event.preventDefault();
  link.focus();
  if (!dialog.open) opener = { link, top: scrollY, from: location.hash };
  history[dialog.open ? "replaceState" : "pushState"]({ opened: true }, "", link.hash);
  show();
});
matrix.addEventListener("focusin", (event) => event.target.matches(".cell") && enterAt(event.target));
matrix.addEventListener("keydown", (event) => {
  const next = event.target.matches(".cell") && !event.altKey && !event.metaKey && neighbour(event.target, event.key);
  if (!next) return;
  event.preventDefault();
  next.focus();
});
dialog.addEventListener("click", (event) => {
  const box = dialog.getBoundingClientRect();
  const outside = event.x < box.left || event.x > box.right || event.y < box.top || event.y > box.bottom;
  if (event.target === dialog && outside) dialog.close();
});
// These keys scroll the evidence, also while the focus is on the Close button above it.
dialog.querySelector("header").addEventListener("keydown", (event) => {
  if (/^(Arrow(Up|Down)|Page|Home|End)/.test(event.key)) document.getElementById("scrolled").focus();
});
// This comes late: when the address has closed the cell, Forward may already name one again.
dialog.addEventListener("close", () => {
  if (dialog.open || dialog.returnValue || !evidenceOf.has(resultOf(location.hash))) return;
  if (history.state?.opened) history.back();
  else history.replaceState(null, "", "#");
});
sorter.addEventListener("input", sort);
form.addEventListener("input", filter);
document.getElementById("every")?.addEventListener("input", filter);
form.addEventListener("reset", () => setTimeout(filter));
form.addEventListener("submit", (event) => event.preventDefault());
// Not before the page is whole: the browser then takes the focus away, to follow the address itself.
for (const name of ["pageshow", "hashchange"]) addEventListener(name, show);
// A browser restores a form's values after the script has run, and says nothing.
for (const name of ["pageshow", "popstate"]) addEventListener(name, () => [filter, sort].forEach((apply) => setTimeout(apply)));

document.body.classList.add("scripted");
for (const cell of cells) cell.tabIndex = -1;
form.hidden = false;
sorter.hidden = !sorter.querySelector("input");
filter();
