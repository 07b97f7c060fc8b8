// What a page says about a diagram's elements. `data-pins="ID"` holds it for the diagram inside the element with that id.
// Of its children, each names an element with `data-on`, and is a pin (`data-corner`), a class for it (`data-mark`),
// or where a click on it leads (`data-leads`).
const CORNERS = {
  "top-left": { top: -10, left: -10 },
  "top-right": { top: -10, right: 12 },
  "bottom-left": { bottom: 8, left: -10 },
  "bottom-right": { bottom: 8, right: 16 },
};
const shown = new WeakMap();

const saidOf = (diagram) => [...document.querySelectorAll(`[data-pins="${diagram.closest("[id]").id}"] > *`)];

function decorate(diagram) {
  const viewer = diagram.viewer;
  const before = shown.get(viewer);
  if (!before) return;
  const said = saidOf(diagram);
  const text = said.map((each) => each.outerHTML).join();
  if (text === before.text) return;
  const [canvas, overlays, drawn] = ["canvas", "overlays", "elementRegistry"].map((name) => viewer.get(name));
  overlays.remove({ type: "pin" });
  for (const [id, mark] of before.marks) canvas.removeMarker(id, mark);
  const marks = [];
  for (const each of said.filter(({ dataset }) => drawn.get(dataset.on))) {
    const { on, corner, mark, leads } = each.dataset;
    if (corner) overlays.add(on, "pin", { html: each.cloneNode(true), position: CORNERS[corner], scale: false });
    if (mark || leads) marks.push([on, mark ?? "leads"]);
  }
  for (const [id, mark] of marks) canvas.addMarker(id, mark);
  shown.set(viewer, { text, marks });
}

export function decorateAll() {
  document.querySelectorAll("process-diagram").forEach(decorate);
}

document.addEventListener("drawn", ({ target: diagram }) => {
  shown.set(diagram.viewer, { marks: [] });
  decorate(diagram);
  diagram.viewer.on("element.click", ({ element }) => {
    const id = (element.labelTarget ?? element).id;
    const lead = saidOf(diagram).find(({ dataset }) => dataset.on === id && dataset.leads);
    if (lead) location.href = lead.dataset.leads;
    diagram.dispatchEvent(new CustomEvent("picked", { bubbles: true, detail: id }));
  });
});

document.addEventListener("htmx:after:swap", decorateAll);
document.addEventListener("refreshed", ({ detail: page }) => {
  for (const diagram of document.querySelectorAll("process-diagram")) {
    const fresh = page.querySelector(`#${diagram.closest("[id]").id} process-diagram script`)?.textContent;
    if (fresh && fresh !== diagram.querySelector("script").textContent) diagram.redraw?.(fresh);
  }
});
