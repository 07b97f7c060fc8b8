"""What an admin may do to an instance that its diagram would not: move its tokens, or give it another diagram."""
