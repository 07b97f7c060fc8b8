"""Signing in through an OpenID Connect provider. Imported only where CASEWRIGHT_OIDC_ISSUER is set."""
