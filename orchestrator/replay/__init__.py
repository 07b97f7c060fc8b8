"""What a replay reads from the stored history, how it compares two runs, and the reports that are kept."""
