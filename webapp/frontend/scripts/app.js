// What every page loads.
import "htmx.org";
import "../styles/app.css";
import "./common/keys.js";
import "./common/requests.js";
import "./common/times.js";
import "./common/upload.js";
