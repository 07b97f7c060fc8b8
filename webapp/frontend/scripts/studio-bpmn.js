// The studio's editor of processes.
import { CloudElementTemplatesPropertiesProviderModule, ElementTemplatesPropertiesProviderModule } from "bpmn-js-element-templates";
import * as panel from "bpmn-js-properties-panel";
import Modeler from "bpmn-js/lib/Modeler";
import zeebeBehaviors from "camunda-bpmn-js-behaviors/lib/camunda-cloud";
import camundaBehaviors from "camunda-bpmn-js-behaviors/lib/camunda-platform";
import camunda from "camunda-bpmn-moddle/resources/camunda.json";
import zeebe from "zeebe-bpmn-moddle/resources/zeebe.json";
import "../styles/studio/bpmn.css";
import { COLOURS, fit, pin, reveal, TEXT } from "./studio/canvas.js";
import { edit, host, setup, surface, unreadIn } from "./studio/editing.js";

// Extensions that the modeler is not told about are carried along as they are.
const DIALECTS = {
  8: { moddleExtensions: { zeebe }, modules: [panel.ZeebePropertiesProviderModule, CloudElementTemplatesPropertiesProviderModule, zeebeBehaviors] },
  7: { moddleExtensions: { camunda }, modules: [panel.CamundaPlatformPropertiesProviderModule, ElementTemplatesPropertiesProviderModule, camundaBehaviors] },
};
// The groups of the panel that hold what an element cannot run without.
const NEEDED = [
  "general", "message", "timer", "signal", "error", "condition", "taskDefinition", "script", "calledDecision", "calledElement", "form",
  "ElementTemplates__CustomProperties-casewright",
];
const OPEN_GROUPS = Object.fromEntries(NEEDED.map((id) => [id, { open: true }]));

edit(async (changed) => {
  const { moddleExtensions, modules = [] } = DIALECTS[setup.camunda] ?? {};
  const modeler = new Modeler({
    container: surface,
    moddleExtensions,
    additionalModules: [panel.BpmnPropertiesPanelModule, panel.BpmnPropertiesProviderModule, ...modules],
    propertiesPanel: { parent: host.querySelector(".panel"), layout: { groups: OPEN_GROUPS } },
    elementTemplates: setup.templates,
    bpmnRenderer: COLOURS,
    textRenderer: TEXT,
  });
  const { warnings } = await modeler.importXML(setup.text);
  modeler.on("commandStack.changed", changed);
  modeler.on("elementTemplates.select", ({ element }) => chooseTemplate(modeler, element));
  new ResizeObserver(() => modeler.get("canvas").resized()).observe(surface);
  fit(modeler);
  return {
    unread: unreadIn(warnings),
    read: async () => (await modeler.saveXML({ format: true })).xml,
    pin: (findings) => pin(modeler, findings),
    reveal: ({ element }) => reveal(modeler, element),
    fit: () => fit(modeler),
    undo: () => modeler.get("commandStack").undo(),
    redo: () => modeler.get("commandStack").redo(),
  };
});

function chooseTemplate(modeler, element) {
  const templates = modeler.get("elementTemplates");
  const dialog = document.getElementById("templates");
  const fitting = templates.getLatest(element);
  for (const button of dialog.querySelectorAll("[data-template]")) {
    const template = fitting.find(({ id }) => id === button.dataset.template);
    button.hidden = !template;
    button.onclick = () => (template.entriesVisible ? link(modeler, element, template) : templates.applyTemplate(element, template));
  }
  dialog.showModal();
}

// Applying a template clears all that it does not mention, such as a task's form. One that only adds fields is just named.
function link(modeler, element, { id, version }) {
  const prefix = setup.camunda === 8 ? "zeebe" : "camunda";
  modeler.get("modeling").updateProperties(element, { [`${prefix}:modelerTemplate`]: id, [`${prefix}:modelerTemplateVersion`]: version });
}
