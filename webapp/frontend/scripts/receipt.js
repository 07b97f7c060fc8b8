import "../styles/receipt.css";

document.addEventListener("click", ({ target }) => target.closest("[data-prints]") && print());

// Paper cannot be unfolded, and has no tooltip to say which zone a time is in.
window.addEventListener("beforeprint", () => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
  for (const time of document.querySelectorAll("time[title]")) time.textContent = time.title;
});
