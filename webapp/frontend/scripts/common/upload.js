// A drop zone is a file input stretched over its label, so the browser does the dropping.
for (const zone of document.querySelectorAll(".drop-zone")) {
  const input = zone.querySelector("input");
  input.addEventListener("dragenter", () => zone.classList.add("over"));
  for (const end of ["dragleave", "drop"]) input.addEventListener(end, () => zone.classList.remove("over"));
  input.addEventListener("change", () => {
    zone.querySelector("output").value = [...input.files].map((file) => file.name).join(", ");
  });
}
