// The studio's editor of decisions.
import Modeler from "dmn-js/lib/Modeler";
import "../styles/studio/dmn.css";
import { COLOURS, fit, pin, reveal, TEXT } from "./studio/canvas.js";
import { edit, host, setup, surface, unreadIn } from "./studio/editing.js";

edit(async (changed) => {
  const modeler = new Modeler({ container: surface, drd: { drdRenderer: COLOURS, textRenderer: TEXT } });
  const active = () => modeler.getActiveViewer();
  const isGraph = () => modeler.getActiveView().type === "drd";
  const logic = () => modeler.getViews().filter(({ type }) => type !== "drd");
  const viewOf = (id) => logic().find(({ element }) => element.id === id || holds(element.decisionLogic, id));
  let findings = [];

  function mark() {
    if (isGraph()) return pin(active(), findings, (id) => viewOf(id)?.element.id ?? id);
    for (const cell of surface.querySelectorAll("[data-row-id], [data-col-id]")) {
      const { rowId, colId, elementId } = cell.dataset;
      const own = findings.filter(({ element }) => element && [rowId ?? colId, elementId].includes(element));
      cell.title = own.map(({ text }) => text).join("\n");
      cell.dataset.finding = own[0]?.severity ?? "";
    }
  }

  modeler.on("viewer.created", ({ viewer }) => viewer.on("commandStack.changed", ({ trigger }) => trigger !== "clear" && changed()));
  modeler.on("views.changed", ({ views, activeView }) => host.querySelector(".tabs").replaceChildren(...views.map((view) => tab(modeler, view, activeView))));
  modeler.on("import.render.complete", () => requestAnimationFrame(() => (isGraph() && fit(active()), mark())));
  const { warnings } = await modeler.importXML(setup.text);
  if (logic().length === 1) await modeler.open(logic()[0]);
  return {
    unread: unreadIn(warnings),
    read: async () => (await modeler.saveXML({ format: true })).xml,
    pin: (found) => ((findings = found), mark()),
    async reveal({ element }) {
      if (!viewOf(element)) return isGraph() && reveal(active(), element);
      await modeler.open(viewOf(element));
      surface.querySelector(`[data-row-id="${CSS.escape(element)}"] [contenteditable]`)?.focus();
    },
    fit: () => isGraph() && fit(active()),
    undo: () => active().get("commandStack").undo(),
    redo: () => active().get("commandStack").redo(),
  };
});

function holds(table, id) {
  const rules = table?.rule ?? [];
  const parts = [table, ...rules, ...(table?.input ?? []), ...rules.flatMap((rule) => [...(rule.inputEntry ?? []), ...(rule.outputEntry ?? [])])];
  return Boolean(id) && parts.some((part) => part?.id === id);
}

function tab(modeler, view, activeView) {
  const textContent = view.type === "drd" ? "Requirements" : view.element.name || view.element.id;
  const ariaCurrent = view.element === activeView?.element ? "true" : null;
  return Object.assign(document.createElement("button"), { textContent, ariaCurrent, onclick: () => modeler.open(view) });
}
