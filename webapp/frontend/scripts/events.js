import "../styles/events.css";

const withWeekday = new Intl.DateTimeFormat(undefined, {
  weekday: "long",
  day: "numeric",
  month: "short",
  year: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});
for (const time of document.querySelectorAll("time[data-weekday]")) {
  time.textContent = withWeekday.format(new Date(time.dateTime));
}
