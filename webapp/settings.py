"""Everything that can be set comes from the environment; docs/reference/configuration.md lists it."""

from dataclasses import asdict
from pathlib import Path
from urllib.parse import urlsplit

import environ
from django.utils.functional import SimpleLazyObject, lazystr

from orchestrator.database.home import embedded_database, stored_secret_key
from orchestrator.limits import Limits
from webapp.environment import text, url, whole_number

env = environ.Env()

HOME = Path(text("CASEWRIGHT_HOME", ".casewright")).absolute()
REDIS_URL = url("REDIS_URL", ["redis", "rediss", "redis+socket", "sentinel"], "redis://host:6379/0")
HANDLERS: list[str] = env.list("CASEWRIGHT_HANDLERS", default=[])
LIMITS = Limits(**{name: whole_number(f"CASEWRIGHT_LIMIT_{name.upper()}", n) for name, n in asdict(Limits()).items()})

KAFKA_SERVERS: list[str] = [server.strip() for server in env.list("KAFKA_BOOTSTRAP_SERVERS", default=[])]
KAFKA_GROUP = text("CASEWRIGHT_KAFKA_GROUP", "casewright")
KAFKA_PROTOCOL = text("CASEWRIGHT_KAFKA_PROTOCOL").upper() or "PLAINTEXT"
KAFKA_CA_FILE = text("CASEWRIGHT_KAFKA_CA_FILE")
KAFKA_CERT_FILE = text("CASEWRIGHT_KAFKA_CERT_FILE")
KAFKA_KEY_FILE = text("CASEWRIGHT_KAFKA_KEY_FILE")
KAFKA_MECHANISM = text("CASEWRIGHT_KAFKA_MECHANISM").upper() or "PLAIN"
KAFKA_USERNAME = text("CASEWRIGHT_KAFKA_USERNAME")
KAFKA_PASSWORD = text("CASEWRIGHT_KAFKA_PASSWORD")

# What a diagram may reach outside: nothing, by default.
HTTP_HOSTS: list[str] = [host.strip().lower() for host in env.list("CASEWRIGHT_HTTP_HOSTS", default=[])]
CELERY_TASKS: list[str] = [task.strip() for task in env.list("CASEWRIGHT_CELERY_TASKS", default=[])]
H2O_URL = url("CASEWRIGHT_H2O_URL", ["http", "https"], "http://h2o.example.com:54321")
CELERY_BROKER = text("CASEWRIGHT_CELERY_BROKER", REDIS_URL)
CELERY_RESULTS = text("CASEWRIGHT_CELERY_RESULTS")
DEFAULT_FROM_EMAIL = text("CASEWRIGHT_MAIL_FROM")
EMAIL_TIMEOUT = 30
_mail_url = url("CASEWRIGHT_MAIL_URL", list(env.EMAIL_SCHEMES), "smtp+tls://user:password@host:587")
vars().update(env.email_url_config(_mail_url or "smtp://"))

# Lazy, so that a command which stores nothing leaves no folder behind.
SECRET_KEY = text("CASEWRIGHT_SECRET_KEY") or lazystr(SimpleLazyObject(lambda: stored_secret_key(HOME)))
SECRET_KEY_IS_SET = bool(text("CASEWRIGHT_SECRET_KEY"))
_database_url = url("DATABASE_URL", ["postgresql", "postgres", "sqlite"], "postgresql://user:password@host/name")
DATABASE_IS_SHARED = bool(_database_url)

DATABASES = {
    "default": env.db_url_config(_database_url) if _database_url else embedded_database(HOME / "casewright.sqlite3")
}
DATABASES["default"] |= {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"].endswith("postgresql"):
    # A database that is cut off would otherwise hold each request for minutes.
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "orchestrator",
    "webapp.charts",
    "webapp.design",
    "webapp.documents",
    "webapp.events",
    "webapp.measures",
    "webapp.operate",
    "webapp.pages",
    "webapp.receipts",
    "webapp.scoring",
    "webapp.signin",
    "webapp.work",
    "workers",
]
AUTH_USER_MODEL = "orchestrator.User"

USE_I18N = False
TIME_ZONE = "UTC"

PUBLIC_URL = url("CASEWRIGHT_PUBLIC_URL", ["https", "http"], "https://cases.example.com").rstrip("/")
_public = urlsplit(PUBLIC_URL)
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *filter(None, [_public.hostname])]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"] if PUBLIC_URL else []
if _public.scheme == "https":
    # TLS ends at a proxy.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    SECURE_SSL_HOST = _public.netloc
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # Putting a domain on the browsers' preload list is hard to undo, and is for its owner to decide.
    SILENCED_SYSTEM_CHECKS = ["security.W021"]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True

# Named, because browsers share cookies between all the ports of localhost.
SESSION_COOKIE_NAME = "casewright_session"
CSRF_COOKIE_NAME = "casewright_csrf"
CSRF_FAILURE_VIEW = "webapp.pages.errors.stale_form"
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"
LOGIN_URL = "signin:password"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]

OIDC_ISSUER = text("CASEWRIGHT_OIDC_ISSUER")
OIDC_CLIENT_ID = text("CASEWRIGHT_OIDC_CLIENT_ID")
OIDC_CLIENT_SECRET = text("CASEWRIGHT_OIDC_CLIENT_SECRET")
OIDC_ROLES = text("CASEWRIGHT_OIDC_ROLES")
OIDC_SCOPES = text("CASEWRIGHT_OIDC_SCOPES", "openid profile email")
OIDC_NAME_CLAIM = text("CASEWRIGHT_OIDC_NAME_CLAIM", "preferred_username")
OIDC_GROUPS_CLAIM = text("CASEWRIGHT_OIDC_GROUPS_CLAIM", "groups")

ROOT_URLCONF = "webapp.urls"
WSGI_APPLICATION = "webapp.wsgi.application"
DATA_UPLOAD_MAX_MEMORY_SIZE = LIMITS.upload_bytes
DATA_UPLOAD_MAX_NUMBER_FILES = 1000
MIDDLEWARE = [
    "webapp.monitoring.middleware.count_requests",
    "django.middleware.security.SecurityMiddleware",
    "webapp.pages.middleware.content_policy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "webapp.pages.middleware.upload_limit",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "webapp.outages.AnswerOutages",
]

# The build writes the bundles straight to where they are served from, so there is nothing to collect.
STATIC_ROOT = Path(__file__).parent / "static"
STATIC_URL = "/static/"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.static", "webapp.pages.formats"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "webapp.pages.areas.navigation",
            ],
        },
    }
]

METRICS_PORT = whole_number("CASEWRIGHT_METRICS_PORT", 0)
METRICS_HOST = text("CASEWRIGHT_METRICS_HOST", "127.0.0.1")

_log_format = "Json" if text("CASEWRIGHT_LOG_FORMAT").lower() == "json" else "Lines"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"entry": {"()": f"webapp.monitoring.logs.{_log_format}"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "entry"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # A caller's mistake is answered, not logged.
    "loggers": {"django": {"handlers": [], "level": "ERROR"}, "webapp.commands": {"level": "INFO"}},
}
