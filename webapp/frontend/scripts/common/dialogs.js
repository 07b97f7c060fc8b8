// `data-opens="ID"` opens a <dialog>; `data-closes` inside it, a click beside it and Escape close it.
document.addEventListener("click", ({ target }) => {
  const dialog = document.getElementById(target.closest("[data-opens]")?.dataset.opens);
  if (dialog) {
    dialog.closedBy = "any";
    dialog.dispatchEvent(new Event("opening"));
    dialog.showModal();
  }
  target.closest("[data-closes]")?.closest("dialog").close();
});

// A form in a dialog has done its job once the server has accepted it.
document.addEventListener("htmx:before:response", ({ target, detail }) => {
  if (detail.ctx.response.status < 300 && target.matches("dialog form")) {
    target.reset();
    target.closest("dialog").close();
  }
});
