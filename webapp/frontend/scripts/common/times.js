// The server writes times in UTC. Only the browser knows the reader's zone.
const DAY = { year: "numeric", month: "short", day: "numeric" };
const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const brief = new Intl.DateTimeFormat(undefined, { ...DAY, ...CLOCK });
const exact = new Intl.DateTimeFormat(undefined, { ...DAY, ...CLOCK, second: "2-digit", timeZoneName: "short" });

function localise() {
  for (const element of document.querySelectorAll("time[datetime]:not([title])")) {
    const moment = new Date(element.dateTime);
    element.title = exact.format(moment);
    if (!element.hasAttribute("data-relative")) element.textContent = brief.format(moment);
  }
}

localise();
document.addEventListener("htmx:after:swap", localise);
