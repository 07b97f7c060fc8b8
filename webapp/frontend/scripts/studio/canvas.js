// For the drawings of both BPMN and DMN.
import { FONT } from "./editing.js";

const [PALETTE, MARGIN] = [140, 30];

export const COLOURS = { defaultFillColor: "var(--surface)", defaultStrokeColor: "var(--text)", defaultLabelColor: "var(--text)" };
export const TEXT = { defaultStyle: { fontFamily: FONT, fontSize: 12 }, externalStyle: { fontSize: 10.5 } };

export function fit(viewer) {
  const canvas = viewer.get("canvas");
  canvas.resized();
  const { inner, outer } = canvas.viewbox();
  const scale = Math.min(1, (outer.width - PALETTE - MARGIN) / inner.width, (outer.height - 2 * MARGIN) / inner.height);
  if (!(scale > 0)) return;
  const [width, height] = [outer.width / scale, outer.height / scale];
  canvas.viewbox({ x: inner.x - PALETTE / scale, y: inner.y - (height - inner.height) / 2, width, height });
}

export function pin(viewer, findings, idOf = (id) => id) {
  const overlays = viewer.get("overlays");
  overlays.remove({ type: "finding" });
  for (const [id, own] of Map.groupBy(findings, ({ element }) => idOf(element))) {
    const shape = viewer.get("elementRegistry").get(id);
    if (!shape?.parent) continue;
    const text = own.map(({ text }) => text).join("\n");
    const html = Object.assign(document.createElement("span"), { className: `pin ${own[0].severity}`, tabIndex: 0, role: "img", ariaLabel: text });
    Object.assign(html.dataset, { text, sign: own[0].severity === "error" ? "✕" : "!" });
    overlays.add(id, "finding", { html, position: { top: -10, left: -10 }, scale: false });
  }
}

export function reveal(viewer, id) {
  const shape = viewer.get("elementRegistry").get(id);
  if (!shape?.parent) return;
  viewer.get("canvas").scrollToElement(shape);
  viewer.get("selection").select(shape);
}
