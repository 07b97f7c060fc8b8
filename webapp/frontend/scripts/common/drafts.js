// Sends a form's answers to the server while they are typed. `status` is the element that posts them and shows the reply.
const DELAY_MS = 400;
const RETRY_MS = 3000;
const KEEPALIVE_CHARACTERS_MAX = 6000;

export function keepDraft(status, answers) {
  let [timer, revision, last] = [null, 0, answers()];
  const conflict = () => status.querySelector("[data-conflict]");

  function save() {
    clearTimeout(timer);
    timer = null;
    status.dispatchEvent(new Event("save"));
  }

  status.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
    last = answers();
    ctx.request.body.set("answers", last);
    ctx.request.body.set("revision", ++revision);
    // So that it outlives the page. Browsers allow that only for a small body.
    ctx.request.keepalive = last.length < KEEPALIVE_CHARACTERS_MAX;
  });

  status.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
    const { status: code = 500 } = ctx.response ?? {};
    if (ctx.request.signal.aborted || (code < 500 && code !== 401)) return;
    status.textContent = "Draft not saved yet";
    timer ??= setTimeout(save, RETRY_MS);
  });

  status.addEventListener("click", ({ target }) => {
    if (target.dataset.keep === "theirs") location.reload();
    if (target.dataset.keep !== "ours") return;
    status.closest("form").elements.replaces.value = conflict().dataset.conflict;
    save();
  });

  for (const leaving of ["visibilitychange", "pagehide"]) window.addEventListener(leaving, () => timer && save(), true);

  return function changed() {
    if (conflict() || answers() === last) return;
    status.textContent = "Saving…";
    // Not put off by further typing, or a long sentence would stay unsaved.
    timer ??= setTimeout(save, DELAY_MS);
  };
}
