// <process-diagram>: a BPMN diagram, with the path of one instance if it is given one.
import Viewer from "bpmn-js/lib/NavigatedViewer";
import "../styles/diagram.css";

const FONT = '"Inter Variable", sans-serif';
// Above and below, there is room for the buttons and the watermark.
const MARGINS = { width: 20, height: 36 };
const SCALE_TOO_SMALL = 0.5;
const SCALE_READABLE = 0.75;
const ZOOM_STEP = 1.3;
const SIGNS = { failed: "!", added: "+", changed: "~", removed: "−" };
// Later marks win.
const COLOURS = { taken: "var(--accent)", active: "var(--accent)", failed: "var(--danger)" };

class ProcessDiagram extends HTMLElement {
  // Not before it is shown: in a hidden tab its labels could not be measured.
  connectedCallback() {
    this.resizes = new ResizeObserver(() => this.offsetWidth && (this.drawn ??= this.draw()).then(() => this.fit(this.current)));
    this.resizes.observe(this);
  }

  async draw() {
    const { xml, process, marks } = JSON.parse(this.querySelector("script").textContent);
    const container = this.querySelector(".canvas");
    // Labels are measured once, and would break mid-word in a font that comes later or is wider than Arial.
    await document.fonts.load(`12px ${FONT}`);
    this.viewer = new Viewer({
      textRenderer: { defaultStyle: { fontFamily: FONT, fontSize: 12 }, externalStyle: { fontSize: 10.5 } },
      container,
      zoomScroll: { enabled: false },
      bpmnRenderer: { defaultFillColor: "var(--surface)", defaultStrokeColor: "var(--diagram-line)" },
    });
    this.viewer.on("import.parse.complete", ({ definitions }) => prepare(definitions, process, marks));
    try {
      await this.viewer.importXML(xml);
    } catch {
      container.remove();
      this.querySelector(".empty").hidden = false;
      return;
    }
    this.mark(marks);
    this.onclick = ({ target }) => this.zoom(target.closest("[data-zoom]")?.dataset.zoom);
    this.dispatchEvent(new Event("drawn", { bubbles: true }));
  }

  // With other marks or another diagram. The same diagram stays where the user has moved and zoomed it.
  async redraw(json) {
    await this.drawn;
    const script = this.querySelector("script");
    const isSame = JSON.parse(script.textContent).xml === JSON.parse(json).xml;
    script.textContent = json;
    if (!this.drawn || !this.querySelector(".canvas")) return;
    const [old, view] = [this.viewer, this.viewer.get("canvas").viewbox()];
    old.destroy();
    await (this.drawn = this.draw());
    isSame ? this.viewer.get("canvas").viewbox(view) : this.fit();
  }

  disconnectedCallback() {
    this.resizes.disconnect();
    this.viewer?.destroy();
  }

  mark(marks) {
    const drawn = this.viewer.get("elementRegistry");
    this.current = Object.keys(marks.active ?? {}).map((id) => drawn.get(id)).findLast((shape) => shape?.width);
    for (const [kind, counts] of Object.entries(marks)) {
      for (const [id, count] of Object.entries(counts).filter(([id]) => drawn.get(id))) {
        this.viewer.get("canvas").addMarker(id, kind);
        if (kind in SIGNS) this.badge(id, kind, SIGNS[kind], { top: -10, right: 10 });
        if (kind === "active") this.badge(id, kind, count, { bottom: 10, left: -10 });
      }
    }
  }

  badge(id, kind, text, position) {
    const html = Object.assign(document.createElement("span"), { className: `token ${kind}`, textContent: text });
    this.viewer.get("overlays").add(id, { html, position, scale: false });
  }

  // The whole diagram; or, given a shape, what is around it if the whole would be too small to read.
  fit(shape) {
    if (!this.querySelector(".canvas")) return;
    const canvas = this.viewer.get("canvas");
    canvas.resized();
    const { inner, outer } = canvas.viewbox();
    const room = (side) => (outer[side] - 2 * MARGINS[side]) / inner[side];
    const whole = Math.min(1.1, room("width"), room("height"));
    if (whole <= 0) return;
    const scale = shape && whole < SCALE_TOO_SMALL ? SCALE_READABLE : whole;
    const start = (axis, side) => {
      const seen = outer[side] / scale;
      if (seen >= inner[side]) return inner[axis] - (seen - inner[side]) / 2;
      const around = shape[axis] + (shape[side] - seen) / 2;
      return Math.min(Math.max(around, inner[axis] - MARGINS[side]), inner[axis] + inner[side] + MARGINS[side] - seen);
    };
    canvas.viewbox({ x: start("x", "width"), y: start("y", "height"), width: outer.width / scale, height: outer.height / scale });
  }

  zoom(direction) {
    const canvas = this.viewer.get("canvas");
    if (direction === "fit") this.fit();
    else if (direction === "screen") document.fullscreenElement ? document.exitFullscreen() : this.requestFullscreen();
    else if (direction) canvas.zoom(canvas.zoom() * (direction === "in" ? ZOOM_STEP : 1 / ZOOM_STEP), "auto");
  }
}

// Colours go into the drawing itself, as an arrowhead cannot be styled from outside.
function prepare(definitions, process, marks) {
  const diagrams = definitions?.diagrams ?? [];
  // The viewer opens a file's first diagram.
  diagrams.sort((a, b) => shows(b, process) - shows(a, process));
  for (const drawing of diagrams.flatMap((diagram) => diagram.plane?.planeElement ?? [])) {
    for (const [kind, colour] of Object.entries(COLOURS)) {
      if (Object.hasOwn(marks[kind] ?? {}, drawing.bpmnElement?.id)) drawing.set("color:border-color", colour);
    }
  }
}

function shows(diagram, process) {
  const root = diagram.plane?.bpmnElement;
  return root?.id === process || (root?.participants ?? []).some((pool) => pool.processRef?.id === process);
}

customElements.define("process-diagram", ProcessDiagram);
