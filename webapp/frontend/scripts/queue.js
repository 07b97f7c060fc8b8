// Filters that apply at once, and actions on the selected rows. Rows are marked where they are, and never moved.
import "../styles/charts.css";
import "../styles/queue.css";

// The server needs it to know when the reader's days begin.
document.cookie = `casewright_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;

document.addEventListener("change", ({ target }) => target.matches(".filters .chip input") && target.form.requestSubmit());
// Only what is set goes into the address.
for (const form of document.querySelectorAll("#filters, [data-filters]")) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
  });
}

// A deadline's calculation is a popover, which the scrolling table cannot cut off. It also answers to pointing.
for (const { firstElementChild: time, popoverTargetElement: tip } of document.querySelectorAll(".explained")) {
  time.title = tip.textContent;
}
document.addEventListener("focusin", ({ target }) => {
  const tip = document.querySelector("[role=tooltip]:popover-open");
  if (tip && !tip.closest("tr").contains(target)) tip.hidePopover();
});

const bulk = document.querySelector(".bulk");
if (bulk) offerActions();

function offerActions() {
  const all = document.getElementById("select-all");
  const dialog = document.getElementById("bulk-dialog");
  const results = document.getElementById("bulk-results");
  const boxes = () => [...document.querySelectorAll("tbody input[name=task]:enabled")];
  const checked = () => boxes().filter((box) => box.checked);
  let row = null;
  let implied = null;

  function showCount() {
    const count = checked().length;
    bulk.classList.toggle("active", count > 0);
    bulk.querySelector("output").value = count ? `${count} selected` : "None selected";
    all.checked = count > 0 && count === boxes().length;
    all.indeterminate = count > 0 && !all.checked;
  }

  function backToRow() {
    if (implied) implied.checked = false;
    implied = null;
    showCount();
    row?.querySelector(".row-link").focus();
  }

  document.addEventListener("focusin", ({ target }) => (row = target.closest("tbody tr") ?? row));
  document.addEventListener("change", ({ target }) => {
    if (target.dataset.chooses) document.getElementById(target.dataset.chooses).checked = true;
    if (target === all) for (const box of boxes()) box.checked = all.checked;
    showCount();
  });
  // With nothing selected, an action is for the row that the cursor was on.
  bulk.addEventListener("click", ({ target }) => {
    if (!target.closest("button") || checked().length) return;
    implied = row?.querySelector("input:enabled");
    if (implied) implied.checked = true;
    showCount();
  }, { capture: true });
  dialog.addEventListener("close", backToRow);
  results.addEventListener("click", ({ target }) => {
    if (!target.closest("[data-dismiss]")) return;
    results.replaceChildren();
    backToRow();
  });

  new MutationObserver(() => {
    dialog.closedBy = "any";
    if (!dialog.open) dialog.showModal();
  }).observe(dialog, { childList: true });

  new MutationObserver(() => {
    for (const { dataset } of results.querySelectorAll("[data-outcome]")) {
      const done = document.getElementById(`task-${dataset.task}`);
      if (!done) continue;
      const box = done.querySelector("input");
      box.checked = false;
      box.disabled = "ended" in dataset;
      done.classList.toggle("settled", box.disabled);
      const tag = Object.assign(document.createElement("span"), { className: "tag completed", textContent: dataset.outcome });
      done.querySelector(".assignee").replaceChildren(tag);
    }
    backToRow();
  }).observe(results, { childList: true });
  showCount();
}
