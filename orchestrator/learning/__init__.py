"""Labels, training sets and training runs."""
