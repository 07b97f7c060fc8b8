"""What history adds up to: counts, times and paths, and the indexes that find an instance by element or variable."""
