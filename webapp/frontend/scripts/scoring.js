import "../styles/charts.css";
import "../styles/scoring.css";

// The server has written the texts for every stop, so moving the slider asks it nothing.
function connect(slider) {
  const stops = JSON.parse(slider.querySelector("script").textContent);
  const [range, output, link] = ["input", "output", "a"].map((tag) => slider.querySelector(tag));
  const markers = [...document.querySelectorAll("#curves > section")].map((chart) => chart.querySelector(".named"));

  range.addEventListener("input", () => {
    const { threshold, sides, places } = stops[range.value];
    output.value = range.ariaValueText = threshold;
    link.search = new URLSearchParams({ least: threshold });
    slider.querySelectorAll("[data-reading]").forEach((cell, at) => (cell.textContent = sides.flat()[at]));
    markers.forEach((marker, at) => marker?.setAttribute("x", `${places[at]}%`));
  });
  range.addEventListener("change", () => {
    const address = new URL(location);
    address.searchParams.set("threshold", stops[range.value].threshold);
    history.replaceState(null, "", address);
  });
}

document.querySelectorAll("threshold-slider").forEach(connect);
