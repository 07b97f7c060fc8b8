// A save stays in the browser's storage until the server has it, so that it outlasts an outage, a sign-out and a reload.
const PREFIX = `casewright:unsaved:${document.querySelector("[data-author]")?.dataset.author}:`;
const PATIENCE_MS = 15_000;
const REASONS = { 401: "You are signed out. Sign in again in another tab", 403: "The server refuses you. Sign in again in another tab", 404: "The draft was discarded" };

export class Unsent extends Error {
  constructor(status) {
    super(REASONS[status] ?? (status < 500 ? "The file is too large for the server" : "The server does not answer"));
    this.status = status;
  }
}

export async function ask(address, body) {
  // Like htmx, so that a signed-out request is refused rather than sent to the sign-in page.
  const headers = { "HX-Request": "true", "X-CSRFToken": document.cookie.match(/casewright_csrf=(\w+)/)?.[1] ?? "" };
  const method = body === undefined ? "GET" : "POST";
  const response = await fetch(address, { method, headers, body, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => null);
  if (!response?.ok) throw new Unsent(response?.status);
  return response;
}

// Tells whether there was room for it.
export function keep(save) {
  try {
    localStorage.setItem(PREFIX + save.window, JSON.stringify(save));
    return true;
  } catch {
    return false;
  }
}

// Gives the file's new `base`, or the `copy` that holds this save as someone else came first.
export async function send({ address, text, earlier, ...query }) {
  const answer = await (await ask(`${address}/save?${new URLSearchParams(query)}`, text)).json();
  if (kept(PREFIX + query.window)?.sequence <= query.sequence) localStorage.removeItem(PREFIX + query.window);
  return answer;
}

export async function showNews({ address, earlier }, copy = "") {
  const html = await (await ask(`${address}/news?copy=${copy}`, earlier)).text();
  const news = document.getElementById("news") ?? document.querySelector("main").insertAdjacentElement("afterbegin", document.createElement("div"));
  await window.htmx.swap({ target: news, text: html, swap: "innerHTML", sourceElement: news });
}

// What an earlier page could not send. Tells whether this page is now out of date.
export async function sendLeftovers() {
  const draft = location.pathname.match(/.*\/drafts\/\d+/)?.[0];
  let [hasSaved, hasConflict] = [false, false];
  for (const key of Object.keys(localStorage).filter((key) => key.startsWith(PREFIX))) {
    const save = kept(key);
    if (!save?.address.startsWith(`${draft}/`)) continue;
    const answer = await send(save).catch(() => ({}));
    if (answer.copy) await showNews(save, answer.copy);
    hasSaved ||= Boolean(answer.base);
    hasConflict ||= Boolean(answer.copy);
  }
  return hasSaved && !hasConflict;
}

function kept(key) {
  return JSON.parse(localStorage.getItem(key));
}
