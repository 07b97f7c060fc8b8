// The case page's dialogs, uploads and previews.
import "../styles/case.css";

const note = document.getElementById("note");
const preview = document.getElementById("preview");
const upload = document.getElementById("upload");

// A note that was begun is still there when the dialog opens again for the same purpose.
note.addEventListener("opening", ({ detail: opener }) => {
  const { supersedes, text } = note.querySelector("form").elements;
  const corrected = opener.dataset.supersedes ?? "";
  if (supersedes.value !== corrected || !text.value) text.value = opener.closest("li")?.querySelector("p").textContent ?? "";
  supersedes.value = corrected;
});

// Only now, as each preview is recorded.
preview.addEventListener("opening", ({ detail: opener }) => {
  const { url, type, name } = opener.dataset;
  const [tag, label] = type.startsWith("image/") ? ["img", { alt: name }] : ["iframe", { title: name }];
  preview.querySelector("h2").textContent = name;
  preview.querySelector("figure").replaceChildren(Object.assign(document.createElement(tag), label, { src: url }));
});

document.getElementById("snooze")?.addEventListener("htmx:config:request", ({ detail }) => {
  const { body } = detail.ctx.request;
  if (body.get("until")) body.set("until", new Date(body.get("until")).toISOString());
});

// One request for each file, so that one which is refused does not stop the others.
upload.addEventListener("change", async () => {
  const [files, progress, refusals] = [[...upload.files], upload.nextElementSibling, []];
  upload.value = "";
  for (const file of files) {
    progress.value = `Uploading ${file.name}…`;
    if (file.size > upload.dataset.bytesMax) refusals.push(`The file ${file.name} ${upload.dataset.refusal}.`);
    else await send(file);
  }
  progress.value = "";
  document.getElementById("upload-refusal").textContent = refusals.join(" ");
});

function send(file) {
  const query = new URLSearchParams({ name: file.name, seen: document.getElementById("seen").value });
  const asItIs = ({ detail: { ctx } }) => {
    clearTimeout(ctx.requestTimeout); // a large file may take minutes
    ctx.request.body = file;
    ctx.request.headers["Content-Type"] = "application/octet-stream";
  };
  upload.parentElement.addEventListener("htmx:before:request", asItIs, { once: true });
  return window.htmx.ajax("POST", `${upload.dataset.url}?${query}`, { source: upload.parentElement, swap: "none" });
}

// New evidence is shown at the top, wherever the handler had scrolled to.
let shown;
document.addEventListener("htmx:after:swap", () => {
  const fresh = document.getElementById("fresh");
  if (fresh && fresh !== shown) fresh.focus();
  shown = fresh;
});
