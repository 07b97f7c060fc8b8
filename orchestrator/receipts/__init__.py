"""Why a decision was taken: read from the history and the log, and derived again from them. Nothing is stored here."""
