"""A party's documents, and how their versions differ."""
