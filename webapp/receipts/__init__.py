"""Why a decision was taken, on one page."""
