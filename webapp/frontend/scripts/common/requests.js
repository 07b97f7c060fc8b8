// How pages talk to the server.

// From the cookie, since signing in again in another tab replaces the token that the page was given.
document.addEventListener("htmx:config:request", ({ detail }) => {
  detail.ctx.request.headers["X-CSRFToken"] = document.cookie.match(/casewright_csrf=(\w+)/)?.[1] ?? "";
});

document.addEventListener("htmx:before:request", (event) => {
  if (document.hidden && event.detail.ctx.request.method === "GET") event.preventDefault();
});

document.addEventListener("htmx:error", () => showOffline(true));

document.addEventListener("htmx:before:response", (event) => {
  const { status, headers } = event.detail.ctx.response;
  // A proxy's error page must not take the place of what the user is working on.
  const foreign = status >= 500 && !headers.has("HX-Retarget");
  showOffline(foreign);
  if (foreign) event.preventDefault();
});

function showOffline(offline) {
  document.getElementById("offline").hidden = !offline;
}

document.addEventListener("click", ({ target }) => target.closest("[data-dismiss]")?.closest(".notice").remove());

// The second half of a double click may arrive on the next page, where it would submit another task.
// Or on the button that took the place of the first, as Release does of Claim.
function ignoreSecondClick(event) {
  if (event.detail < 2 || event.target.closest("button")?.type !== "submit") return;
  event.preventDefault();
  event.stopPropagation();
}
document.addEventListener("click", ignoreSecondClick, { capture: true });

// An ordinary form is sent once, however often it is asked to.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
window.addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});
