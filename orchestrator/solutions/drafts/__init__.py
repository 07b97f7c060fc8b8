"""Solutions that are being worked on: their files, what they change, and publishing them."""
