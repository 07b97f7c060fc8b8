// A control declares its key with `aria-keyshortcuts`, so what works and what is announced cannot differ.
const TYPING = "textarea, select, input:not([type=radio], [type=checkbox])";

document.addEventListener("keydown", (event) => {
  const command = event.ctrlKey || event.metaKey;
  if (event.repeat || event.altKey || (!command && event.target.matches(TYPING))) return;
  const pressed = command ? `Control+${event.key}` : event.key;
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(pressed)}"]`);
  if (control) {
    event.preventDefault();
    control.focus();
    if (!control.matches(TYPING)) control.click();
  } else if (pressed === "j" || pressed === "k") {
    const rows = [...document.querySelectorAll(".row-link")];
    rows[Math.max(0, rows.indexOf(document.activeElement) + (pressed === "j" ? 1 : -1))]?.focus();
  }
});
