// `data-opens="ID"` opens a <dialog>; `data-closes` inside it, a click beside it and Escape close it.
document.addEventListener("click", ({ target }) => {
  const dialog = document.getElementById(target.closest("[data-opens]")?.dataset.opens);
  if (dialog) {
    dialog.closedBy = "any";
    dialog.dispatchEvent(new CustomEvent("opening", { detail: target.closest("[data-opens]") }));
    dialog.showModal();
  }
  target.closest("[data-closes]")?.closest("dialog").close();
});

// A form in a dialog has done its job once the server has accepted it. A refusal is shown in it, as nothing else can be reached.
document.addEventListener("htmx:after:request", ({ target, detail: { ctx } }) => {
  if (!target.matches("dialog form")) return;
  target.querySelector(".refusal")?.remove();
  if (ctx.response.status < 300) {
    target.reset();
    target.closest("dialog").close();
  } else if (ctx.hx.retarget === "#notices") {
    ctx.hx.retarget = Object.assign(document.createElement("div"), { className: "refusal", role: "alert" });
    target.lastElementChild.before(ctx.hx.retarget);
  }
});
