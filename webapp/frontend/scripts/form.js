// <task-form>: a form-js form. Inside a <form>, it sends its answers as the JSON field `answers`.
import { FeelersTemplating, Form } from "@bpmn-io/form-js-viewer";
import "../styles/form.css";
import { keepDraft } from "./common/drafts.js";

const OUTCOME_KEYS = 4;

// A text view is Markdown, and form-js would let a variable's value add markup and links to it.
class PlainValues extends FeelersTemplating {
  evaluate(template, context, options = {}) {
    // Only text and HTML views pass `strict`. Labels are never read as markup.
    return super.evaluate(template, context, "strict" in options ? { ...options, sanitizer: asText } : options);
  }
}

function asText(value) {
  return String(value).replace(/[!-/:-@[-`{-~]/g, (punctuation) => `&#${punctuation.charCodeAt(0)};`);
}

function choiceIn({ components = [] }, key) {
  const isIt = (part) => part.key === key && ["radio", "select"].includes(part.type);
  return components.map((part) => (isIt(part) ? part : part.type === "group" && choiceIn(part, key))).find(Boolean);
}

class TaskForm extends HTMLElement {
  async connectedCallback() {
    const { schema, data, outcome } = JSON.parse(this.querySelector("script").textContent);
    this.form = new Form({
      container: this,
      // Else an error would vanish only on leaving its field, and move the submit button away in mid-click.
      debounce: false,
      properties: { textLinkTarget: "_blank" },
      additionalModules: [{ templating: ["type", PlainValues] }],
    });
    const owner = this.closest("form");
    owner?.addEventListener("htmx:config:request", (event) => event.target === owner && this.answer(event));
    owner?.addEventListener("htmx:after:swap", ({ detail }) => {
      const marks = detail.ctx.sourceElement === owner && owner.querySelector("[data-marks]")?.dataset.marks;
      if (marks) this.mark(JSON.parse(marks));
    });
    // A task cannot be taken back, so a stray Enter in a field must not submit it.
    this.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
    });
    if (outcome) this.offerKeys(choiceIn(schema, outcome));
    await this.form.importSchema(schema, data);
    const status = owner?.querySelector("#draft");
    // Only from the first touch, as a form that is merely opened computes values too.
    const begin = () => (this.changed ??= keepDraft(status, () => JSON.stringify(this.form._getSubmitData())));
    for (const touch of status ? ["focusin", "pointerdown"] : []) this.addEventListener(touch, begin);
    this.form.on("changed", () => this.changed && setTimeout(this.changed));
    // Once the fields are drawn, which their answers are read from.
    requestAnimationFrame(() => owner?.querySelectorAll("footer button").forEach((button) => (button.disabled = false)));
  }

  // A short list is shown as radio buttons, whose value is the same.
  offerKeys(field) {
    if (!field) return;
    Object.assign(field, { type: "radio", id: field.id ?? "outcome" });
    const label = () => {
      const options = [...this.querySelectorAll("input[type=radio]")].filter(({ name }) => name.endsWith(`-${field.id}`));
      for (const [index, option] of options.slice(0, OUTCOME_KEYS).entries()) {
        option.ariaKeyShortcuts = option.parentElement.dataset.key = index + 1;
      }
    };
    new MutationObserver(label).observe(this, { childList: true, subtree: true });
  }

  answer(event) {
    const { data, errors } = this.form.submit();
    event.detail.ctx.request.body.set("answers", JSON.stringify(data));
    if (Object.keys(errors).length) {
      event.preventDefault();
      this.focusFirstError();
    }
  }

  // The server names a field by the path of its value; form-js, by its id and its places in lists.
  mark(messages) {
    const errors = {};
    for (const { id, valuePath, indexes } of this.form.get("formFieldInstanceRegistry").getAllKeyed()) {
      const message = messages[valuePath.join(".")];
      if (!message) continue;
      const path = [id, ...Object.values(indexes ?? {})];
      const last = path.pop();
      path.reduce((parent, key) => (parent[key] ??= []), errors)[last] = [message];
    }
    // form-js has no public way to show an error that it did not find itself.
    this.form._setState({ errors });
    this.focusFirstError();
  }

  focusFirstError() {
    requestAnimationFrame(() => this.querySelector(".fjs-has-errors :is(input, textarea, select)")?.focus());
  }
}

customElements.define("task-form", TaskForm);
