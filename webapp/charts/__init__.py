"""Charts that the server draws, for any page."""
