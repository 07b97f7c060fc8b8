"""What an analyst asks of the deployed rules: what they say in words, what they derived, and why or why not."""
