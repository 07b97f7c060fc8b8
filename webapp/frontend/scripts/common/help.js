// Fills the list that `?` opens from the page's own controls.
const help = document.getElementById("key-help");

help.addEventListener("opening", () => {
  const keys = new Map(document.querySelector(".row-link") ? [["j", "Next row"], ["k", "Previous row"], ["Enter", "Open the row"]] : []);
  for (const control of document.querySelectorAll("main [aria-keyshortcuts]")) {
    const key = control.getAttribute("aria-keyshortcuts").replace("Control", "Ctrl");
    if (!keys.has(key) && !control.closest("dialog")) keys.set(key, labelOf(control));
  }
  keys.set("Esc", "Leave a field, or close a dialog").set("?", "Show this list");
  const rows = [...keys].flatMap(([key, label]) => [element("dt", element("kbd", key)), element("dd", label)]);
  help.querySelector("dl").replaceChildren(...rows);
});

function labelOf(control) {
  const words = (control.labels?.[0] ?? control).cloneNode(true);
  for (const hint of words.querySelectorAll("kbd")) hint.remove();
  return control.dataset.keyLabel ?? control.ariaLabel ?? words.textContent.trim();
}

function element(tag, content) {
  const made = document.createElement(tag);
  made.append(content);
  return made;
}
