// A control declares its key with `aria-keyshortcuts`, so what works, what is announced and what `?` lists cannot differ.
const TYPING = "textarea, select, input:not([type=radio], [type=checkbox], [type=file])";

document.addEventListener("keydown", (event) => {
  const command = event.ctrlKey || event.metaKey;
  const typing = event.target.matches(TYPING);
  const dialog = document.querySelector("dialog:modal");
  // The way out of a field, to where the keys work again.
  if (typing && event.key === "Escape" && !dialog) return event.target.blur();
  if (event.altKey || event.isComposing || (typing && !command)) return;
  const pressed = command ? `Control+${event.key}` : event.key;
  const control = controlFor(pressed, dialog ?? document);
  if (control) {
    event.preventDefault();
    if (event.repeat) return;
    if (!control.closest("tr")) control.focus();
    if (!control.matches(TYPING)) control.click();
  } else if (!dialog && (pressed === "j" || pressed === "k")) {
    const rows = [...document.querySelectorAll(".row-link")];
    const current = rows.findIndex((link) => (link.closest("tr") ?? link).contains(document.activeElement));
    rows[Math.max(0, current + (pressed === "j" ? 1 : -1))]?.focus();
  }
});

// One in a table's row answers only while that row has the focus.
function controlFor(key, within) {
  return [...within.querySelectorAll(`[aria-keyshortcuts~="${CSS.escape(key)}"]:not(:disabled)`)].find(
    (control) => control.checkVisibility() && (control.closest("tr")?.contains(document.activeElement) ?? true),
  );
}
