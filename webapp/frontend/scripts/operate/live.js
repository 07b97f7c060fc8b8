// Keeps each `data-live` part of a page up to date, by asking for the page again and morphing the part with its id.
// What has an id inside a part takes up room. If that would change while the user is aiming or working there, only what
// is on both sides is updated, and the rest waits.
const PAUSE_MS = 2500;
// A page that is slow to make is asked for less often.
const PAUSE_FACTOR = 10;
const AIMED_AT = "main :is(a, button, label, summary, tbody tr):hover";

const parts = () => [...document.querySelectorAll("[data-live]")];
const shapeOf = (part) => [...part.querySelectorAll("[id]")].map((each) => each.id).join();
let turn = 0;

function isInUse(part) {
  if (part.hidden) return false;
  const aim = document.querySelector(AIMED_AT);
  const wouldMove = aim && part.compareDocumentPosition(aim) & Node.DOCUMENT_POSITION_FOLLOWING;
  return wouldMove || part.querySelector(":focus-visible, input:checked");
}

function morph(old, fresh) {
  const selection = getSelection();
  if (!selection.isCollapsed && selection.containsNode(old, true)) return;
  const opened = [...old.querySelectorAll("details[open]")].map(placeOf);
  for (const details of fresh.querySelectorAll("details")) details.open = opened.includes(placeOf(details));
  return htmx.swap({ sourceElement: old, target: old, text: fresh.outerHTML, swap: "outerMorph" });
}

const placeOf = (details) => `${details.closest("[id]")?.id} ${details.firstElementChild.textContent}`;

async function refresh(isWanted = false) {
  const mine = ++turn;
  const response = await fetch(location.href, { headers: { "HX-Request": "true" } }).catch(() => null);
  const text = response?.ok && (await response.text().catch(() => null));
  if (mine !== turn) return;
  document.getElementById("stale").hidden = Boolean(text);
  if (!text) return;
  const page = new DOMParser().parseFromString(text, "text/html");
  let waits = false;
  for (const part of parts()) {
    const fresh = page.getElementById(part.id);
    if (!fresh) continue;
    if (isWanted || shapeOf(part) === shapeOf(fresh) || !isInUse(part)) {
      await morph(part, fresh);
      continue;
    }
    waits = true;
    for (const row of part.querySelectorAll("tr[id]")) {
      const twin = page.getElementById(row.id);
      if (twin && !row.querySelector("input:checked")) await morph(row, twin);
    }
  }
  document.getElementById("changes").hidden = !waits;
  document.dispatchEvent(new CustomEvent("refreshed", { detail: page }));
}

async function follow(tookMs = 0) {
  await new Promise((resolve) => setTimeout(resolve, Math.max(PAUSE_MS, PAUSE_FACTOR * tookMs)));
  const began = performance.now();
  try {
    if (!document.hidden && !document.querySelector("[data-final], dialog[open]")) await refresh();
  } finally {
    follow(performance.now() - began);
  }
}

// Another view of the same page, without losing the place on it.
export function show(address) {
  history.replaceState(null, "", new URL(address, location).href.split("#")[0] + location.hash);
  refresh(true);
}

document.addEventListener("click", (event) => {
  if (event.target.closest("#changes")) refresh(true);
  const link = event.target.closest("a[data-in-place]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  show(link.href);
});

if (parts().length) follow();
