"""The product's settings, whatever the developer's environment says. Fixtures point them at a database."""

import os

if brokers := os.environ.pop("KAFKA_BOOTSTRAP_SERVERS", None):
    os.environ["TEST_KAFKA_BOOTSTRAP_SERVERS"] = brokers

for name in list(os.environ):
    is_for_tests = name in ("CASEWRIGHT_SHARED", "CASEWRIGHT_REQUIRE_PROGRAMS")
    if name in ("DATABASE_URL", "REDIS_URL") or (name.startswith("CASEWRIGHT_") and not is_for_tests):
        del os.environ[name]

from webapp.settings import *  # noqa: E402, F403

SECRET_KEY = "tests"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
