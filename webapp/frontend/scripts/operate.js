// What the Operate pages load.
import "../styles/charts.css";
import "../styles/operate.css";
import "./operate/forms.js";
import "./operate/live.js";
import "./operate/pins.js";
import "./operate/repair.js";
