"""Users, their roles, groups, tokens and identities at a provider."""
