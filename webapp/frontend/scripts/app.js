// What every page loads.
import "htmx.org";
import "../styles/app.css";
import "./common/dialogs.js";
import "./common/help.js";
import "./common/keys.js";
import "./common/requests.js";
import "./common/tabs.js";
import "./common/times.js";
import "./common/upload.js";
