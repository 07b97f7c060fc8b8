import "../styles/documents.css";
