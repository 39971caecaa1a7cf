// Keyboard shortcuts and bulk selection. Every action also works without this script.
const rows = [...document.querySelectorAll("[data-row]")];
const CURSOR_KEY = "crowdcred.cursor";

const getCurrentRow = () => document.activeElement?.closest("[data-row]");
const listCheckboxes = (form) => [...form.querySelectorAll("input[name=subject][type=checkbox]")];

function focusRow(index) {
  const row = rows[Math.max(0, Math.min(index, rows.length - 1))];
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}

function updateSelection(form) {
  const checkboxes = listCheckboxes(form);
  const count = checkboxes.filter((checkbox) => checkbox.checked).length;
  const selectAll = form.querySelector("[data-select-all]");
  selectAll.checked = count > 0 && count === checkboxes.length;
  selectAll.indeterminate = count > 0 && count < checkboxes.length;
  form.querySelector("[data-selection-count]").textContent = count ? `${count} selected` : "Select all";
  form.classList.toggle("has-selection", count > 0);
  for (const button of form.querySelectorAll("button[name=verdict]")) button.disabled = count === 0;
}

// The target is the selected rows, else the current row, else the subject of the page.
function findTargetForm() {
  const rowForm = getCurrentRow()?.closest("form");
  if (rowForm) return rowForm;
  return document.querySelector("form.has-selection") ?? document.querySelector("form[data-page-subject]");
}

function submitVerdict(verdict) {
  const form = findTargetForm();
  const row = form?.classList.contains("has-selection") ? null : getCurrentRow();
  const button = row
    ? row.querySelector(`button[name=${verdict}]`)
    : form?.querySelector(`button[name=verdict][value=${verdict}]`);
  button?.click();
}

function showShortcuts() {
  const details = document.getElementById("shortcuts");
  details.open = true;
  details.scrollIntoView();
}

const actions = {
  j: () => focusRow(rows.indexOf(getCurrentRow()) + 1),
  k: () => focusRow(rows.indexOf(getCurrentRow()) - 1),
  o: () => getCurrentRow()?.querySelector("a")?.click(),
  x: () => getCurrentRow()?.querySelector("input[type=checkbox]")?.click(),
  a: () => (getCurrentRow() ?? rows[0])?.closest("form")?.querySelector("[data-select-all]")?.click(),
  n: () => findTargetForm()?.querySelector("input[name=note]")?.focus(),
  f: () => submitVerdict("fraud"),
  g: () => submitVerdict("genuine"),
  u: () => document.querySelector("#notice button")?.click(),
  "/": () => (document.querySelector("input[type=search]") ?? document.getElementById("search-link")).focus(),
  "?": showShortcuts,
};

// Enter or Escape in a note returns to the row that the note is for.
let noteRow = null;
document.addEventListener("focusin", (event) => {
  if (event.target.name === "note") noteRow = event.relatedTarget?.closest("[data-row]") ?? null;
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target.name === "note" && ["Enter", "Escape"].includes(event.key)) {
    event.preventDefault();
    noteRow ? noteRow.focus() : event.target.blur();
  } else if (event.key === "Enter" && event.target.matches("[data-row]")) {
    actions.o();
  } else if (Object.hasOwn(actions, event.key) && !event.target.matches("input:not([type=checkbox]), select")) {
    event.preventDefault();
    if (!event.repeat || "jk".includes(event.key)) actions[event.key]();
  }
});

for (const form of document.querySelectorAll("form[data-bulk]")) {
  form.querySelector("[data-select-all]").closest("label").hidden = false;
  form.addEventListener("change", (event) => {
    if (event.target.matches("[data-select-all]")) {
      for (const checkbox of listCheckboxes(form)) checkbox.checked = event.target.checked;
    }
    updateSelection(form);
  });
  updateSelection(form);
}

// A verdict reloads the page. Ignore a second submit meanwhile, then restore the position.
let isSubmitting = false;
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (isSubmitting) return event.preventDefault();
  isSubmitting = true;
  const cursor = { path: location.pathname, index: rows.indexOf(getCurrentRow()), top: scrollY };
  sessionStorage.setItem(CURSOR_KEY, JSON.stringify(cursor));
});

window.addEventListener("pageshow", () => {
  isSubmitting = false;
  const cursor = JSON.parse(sessionStorage.getItem(CURSOR_KEY));
  sessionStorage.removeItem(CURSOR_KEY);
  if (cursor?.path !== location.pathname) return;
  scrollTo(0, cursor.top);
  if (cursor.index >= 0) focusRow(cursor.index);
});
