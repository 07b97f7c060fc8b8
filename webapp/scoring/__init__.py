"""The Scoring pages: models, their versions and their training."""
