// A drop zone takes folders too. A file input forgets their paths, so those go along in fields of their own.
const isShown = (path) => !/(^|\/)(\.|node_modules\/)/.test(path);

for (const zone of document.querySelectorAll(".drop-zone")) {
  const input = zone.querySelector("input");
  const paths = zone.appendChild(document.createElement("span"));
  const take = (found) => {
    const files = new DataTransfer();
    for (const [, file] of found) files.items.add(file);
    input.files = files.files;
    paths.replaceChildren(...found.map(([value]) => Object.assign(document.createElement("input"), { type: "hidden", name: "paths", value })));
    zone.querySelector("output").value = `${found.length} file${found.length === 1 ? "" : "s"}`;
  };
  input.addEventListener("change", () => paths.replaceChildren());
  input.addEventListener("drop", async (event) => {
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    if (!entries.some((entry) => entry.isDirectory)) return;
    event.preventDefault();
    take(await filesIn(entries));
  });
  zone.parentElement.querySelector("[webkitdirectory]")?.addEventListener("change", ({ target }) => {
    take([...target.files].map((file) => [file.webkitRelativePath, file]).filter(([path]) => isShown(path)));
  });
}

async function filesIn(entries) {
  const found = [];
  for (const entry of entries.filter(({ fullPath }) => isShown(`${fullPath}/`))) {
    if (entry.isFile) found.push([entry.fullPath, await new Promise((resolve, reject) => entry.file(resolve, reject))]);
    else found.push(...(await filesIn(await entriesIn(entry.createReader()))));
  }
  return found;
}

// A reader gives a folder's entries a hundred at a time.
async function entriesIn(reader) {
  const some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  return some.length ? [...some, ...(await entriesIn(reader))] : [];
}
