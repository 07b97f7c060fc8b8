"""A fresh, migrated database for each test, copied from a template."""

from contextlib import contextmanager
from uuid import uuid4

import environ
import psycopg

from orchestrator.database.switching import using


def using_url(url):
    return using(environ.Env.db_url_config(url))


@contextmanager
def new_postgresql_database(server, template="template1"):
    name = f"test_{uuid4().hex}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        yield f"{server}/{name}"
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
