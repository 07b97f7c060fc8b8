// The studio's editor of forms.
import { FormEditor } from "@bpmn-io/form-js-editor";
import "../styles/studio/form.css";
import { edit, setup, surface } from "./studio/editing.js";

const LAST = 1;
const withGeneralOpen = (groups) => groups.map((group) => (group.id === "general" ? { ...group, shouldOpen: true } : group));

edit(async (changed) => {
  const editor = new FormEditor({ container: surface });
  editor.get("propertiesPanel").registerProvider({ getGroups: () => withGeneralOpen }, LAST);
  await editor.importSchema(JSON.parse(setup.text));
  editor.on("commandStack.changed", changed);
  const fields = () => editor.get("formFieldRegistry").getAll();
  const isNamed = (field, name) => Boolean(name) && [field.id, field.key].includes(name);
  return {
    read: async () => `${JSON.stringify(editor.saveSchema(), null, 2)}\n`,
    pin(findings) {
      for (const field of fields()) {
        const own = findings.filter(({ element }) => isNamed(field, element));
        const drawn = surface.querySelector(`.fjs-element[data-id="${CSS.escape(field.id)}"]`);
        if (drawn) Object.assign(drawn, { title: own.map(({ text }) => text).join("\n") }).dataset.finding = own[0]?.severity ?? "";
      }
    },
    reveal({ element }) {
      const field = fields().find((field) => isNamed(field, element));
      if (field) editor.get("selection").set(field);
    },
    undo: () => editor.get("commandStack").undo(),
    redo: () => editor.get("commandStack").redo(),
  };
});
