// What every page loads.
import "htmx.org";
import "../styles/app.css";
import "./keys.js";
import "./requests.js";
import "./times.js";
import "./upload.js";
