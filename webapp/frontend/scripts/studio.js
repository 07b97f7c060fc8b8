// What the Design pages load that have no editor.
import "../styles/studio/pages.css";
import "./studio/folders.js";
import { sendLeftovers } from "./studio/outbox.js";

if (await sendLeftovers()) location.reload();
