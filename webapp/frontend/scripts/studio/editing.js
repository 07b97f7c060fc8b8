// What all editors share: saving, findings and the buttons above them.
import { StyleModule } from "style-mod";
import { ask, sendLeftovers } from "./outbox.js";
import { Saver } from "./saving.js";

const CHECK_AFTER_MS = 400;
export const FONT = '"Inter Variable", sans-serif';
export const setup = JSON.parse(document.getElementById("setup").textContent);
export const host = document.getElementById("editor");
export const surface = host.querySelector(".surface");

// CodeMirror would add a <style>, which the content policy forbids. For a root with no head it builds a sheet instead.
const { mount } = StyleModule;
const headless = {
  ownerDocument: document,
  get adoptedStyleSheets() { return document.adoptedStyleSheets; },
  set adoptedStyleSheets(sheets) { document.adoptedStyleSheets = sheets; },
};
StyleModule.mount = (root, modules) => mount(headless, modules);

// The page's own keys, such as "?" and "j", would otherwise answer to what is typed into an editor.
host.addEventListener("keydown", (event) => {
  if (event.target.isContentEditable && /^.$/.test(event.key) && !event.ctrlKey && !event.metaKey) event.stopPropagation();
});

// `open` is given the function to call after each change. It gives {read, pin, reveal, undo, redo, fit, unread}.
export async function edit(open) {
  if (await sendLeftovers()) return location.reload();
  await document.fonts.load(`12px ${FONT}`);
  let saver, editor, timer;
  try {
    editor = await open(() => saver?.changed());
  } catch (error) {
    document.getElementById("saving").textContent = "";
    warn(`This file cannot be drawn: ${error.message}. Choose Text to edit it.`);
    return check({ pin() {} });
  }
  saver = new Saver(setup, editor.read, () => {
    clearTimeout(timer);
    timer = setTimeout(() => check(editor), CHECK_AFTER_MS);
  });
  if (editor.unread?.length) {
    saver.keepsOriginal = true;
    warn(`A change here drops what this editor cannot read (${editor.unread[0]}), and sets the original aside. Text keeps all.`);
  }
  const reveal = (address) => editor.reveal(Object.fromEntries(new URLSearchParams(address.hash.slice(1))));
  document.addEventListener("click", (event) => {
    editor[event.target.closest("[data-command]")?.dataset.command]?.();
    const link = event.target.closest("#findings a");
    if (link?.pathname !== location.pathname) return;
    event.preventDefault();
    reveal(link);
  });
  saveBeforeLeaving(saver);
  await check(editor);
  reveal(location);
}

function saveBeforeLeaving(saver) {
  let isRepeat = false;
  const hold = async (event) => {
    const control = event.target.closest("a[href], [hx-post] button, button[hx-post]");
    if (!control || saver.isSettled || isRepeat || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    await saver.flush();
    isRepeat = true;
    control.click();
    isRepeat = false;
  };
  document.addEventListener("click", hold, { capture: true });
  document.addEventListener("visibilitychange", () => saver.flush());
  window.addEventListener("beforeunload", (event) => {
    if (saver.isSafe) return;
    saver.flush();
    event.preventDefault();
  });
}

let checks = 0;

async function check(editor) {
  const number = ++checks;
  const html = await ask(setup.findings).then((response) => response.text(), () => null);
  if (html === null || number !== checks) return;
  const list = document.getElementById("findings");
  list.innerHTML = html;
  const rows = [...list.querySelectorAll(`[data-file="${setup.file}"]`)];
  editor.pin(rows.map((row) => ({ ...row.dataset, text: row.querySelector(".said").textContent })));
}

function warn(text) {
  Object.assign(document.getElementById("unread"), { hidden: false, textContent: text });
}

// Of the warnings of an import, those about something that an export would lack.
export function unreadIn(warnings) {
  return warnings.map(({ message }) => message.split("\n")[0]).filter((message) => /^(unparsable content|unresolved reference)/.test(message));
}
