"""The pages of process designers: what is deployed, and uploading more."""
