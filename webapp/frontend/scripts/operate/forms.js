// Small helps for filters, selections and plans.
function countTicked() {
  const ticked = document.querySelectorAll("tbody input[name=id]:checked").length;
  for (const label of document.querySelectorAll("[data-ticked]")) {
    label.textContent = ticked ? `${ticked} selected` : label.dataset.ticked;
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-ticks-all]")) {
    for (const box of target.closest("table").querySelectorAll("input[name=id]")) box.checked = target.checked;
  }
  countTicked();
  if (target.matches("[data-submits]")) {
    // What belongs to the earlier choice would find nothing.
    const outdated = target.dataset.submits.split(" ").filter(Boolean);
    for (const field of target.form.elements) field.disabled ||= outdated.includes(field.name);
    target.form.requestSubmit();
  }
  // A plan is kept in the address, and its dry run no longer holds.
  if (target.form?.id === "plan" && !target.matches("[data-submits]")) {
    const fields = [...new FormData(target.form)].filter(([, value]) => value);
    history.replaceState(null, "", `?${new URLSearchParams(fields)}`);
    document.getElementById("trial").replaceChildren();
  }
});
document.addEventListener("refreshed", countTicked);
window.addEventListener("pageshow", () => {
  countTicked();
  for (const field of document.querySelectorAll("[form]:disabled, :is([role=search], #plan) :disabled")) field.disabled = false;
});

// An address that is worth passing on has no empty filters.
document.addEventListener("formdata", ({ target, formData }) => {
  if (target.role !== "search") return;
  for (const name of new Set(formData.keys())) {
    const values = formData.getAll(name).filter(Boolean);
    formData.delete(name);
    for (const value of values) formData.append(name, value);
  }
});

document.addEventListener("click", async ({ target }) => {
  const adder = target.closest("[data-adds]");
  if (adder) {
    const template = document.getElementById(adder.dataset.adds);
    const added = template.content.firstElementChild.cloneNode(true);
    template.before(added);
    (added.querySelector("input:not([type=hidden])") ?? added).focus();
  }
  const copier = target.closest("[data-copies]");
  if (copier) {
    const field = copier.parentElement.querySelector("input");
    field.select();
    // There is no clipboard over plain HTTP; the text is then selected, to be copied by hand.
    await navigator.clipboard?.writeText(field.value).then(() => (copier.textContent = "Copied"), () => {});
  }
});
