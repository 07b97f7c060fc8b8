import "../styles/charts.css";
import "../styles/measures.css";
