// Staging token moves. They are kept in the form, and the server says what they would do.
import { decorateAll } from "./pins.js";

const form = document.getElementById("repair");
const chooser = document.getElementById("element");

const staged = () => [...form.querySelectorAll("input[name=move]")];

const keep = (name, value) => form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));

function stage(code) {
  if (!(code.startsWith("cancel ") && staged().some((move) => move.value === code))) keep("move", code);
}

function chosen() {
  const isFlow = chooser.selectedOptions[0].hasAttribute("data-flow");
  for (const button of document.querySelectorAll("[data-starts]")) {
    button.disabled = !chooser.value || (isFlow && button.dataset.starts === "after");
  }
  document.getElementById("chosen").dataset.on = chooser.value;
  decorateAll();
  return isFlow;
}

if (form) {
  chosen();
  chooser.addEventListener("change", chosen);
  document.addEventListener("picked", ({ detail: id }) => {
    chooser.value = [...chooser.options].some((option) => option.value === id) ? id : "";
    chosen();
  });
  document.addEventListener("click", ({ target }) => {
    const { starts, cancels, drops, restages } = target.closest("button")?.dataset ?? {};
    if (restages !== undefined) {
      keep("reason", document.getElementById("reason-repair").value);
      return form.submit();
    }
    if (cancels) stage(`cancel ${cancels}`);
    if (starts) stage(`${chosen() ? "flow" : starts} ${chooser.value}`);
    if (drops) staged().find((move) => move.value === drops)?.remove();
    if (cancels || starts || drops) form.dispatchEvent(new Event("staged"));
  });
}
