// Tabs within a page. The chosen one is kept in the address, so it survives a reload and can be linked to.
const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

function choose(tab) {
  for (const other of tab.parentElement.children) {
    other.ariaSelected = other === tab;
    other.tabIndex = other === tab ? 0 : -1;
    document.getElementById(other.getAttribute("aria-controls")).hidden = other !== tab;
  }
}

function follow() {
  for (const list of document.querySelectorAll("[role=tablist]")) {
    const named = [...list.children].find((tab) => `#tab=${tab.getAttribute("aria-controls")}` === location.hash);
    choose(named ?? list.querySelector("[aria-selected=true]") ?? list.firstElementChild);
  }
}

document.addEventListener("click", ({ target }) => {
  const tab = target.closest("[role=tab]");
  if (!tab) return;
  choose(tab);
  history.replaceState(null, "", `#tab=${tab.getAttribute("aria-controls")}`);
});

document.addEventListener("keydown", ({ target, key }) => {
  if (!(target.matches("[role=tab]") && key in STEPS)) return;
  const tabs = [...target.parentElement.children];
  const next = tabs.at((tabs.indexOf(target) + STEPS[key]) % tabs.length);
  next.focus();
  next.click();
});

window.addEventListener("hashchange", follow);
follow();
