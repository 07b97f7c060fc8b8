import "../styles/reports.css";
