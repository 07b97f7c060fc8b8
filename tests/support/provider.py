"""A real OpenID Connect provider on loopback: Django OAuth Toolkit, which shares no code with our client.

It is a Django project of its own, so it runs as a script. A file tells it whom it knows.
"""

import json
import sys
from contextlib import contextmanager
from pathlib import Path

CLIENT_ID, CLIENT_SECRET = "casewright", "a secret"


class Provider:
    def __init__(self, folder, port):
        self.file, self.issuer = folder / "provider.json", f"http://127.0.0.1:{port}"

    def knows(self, spoilt=None, **claims):
        """Whoever signs in next has these claims. `spoilt` replaces their ID token; {} in it is most of that."""
        self.file.write_text(json.dumps({"claims": claims, "spoilt": spoilt}))


@contextmanager
def running_provider(folder, callback):
    from tests.support.programs import free_port
    from tests.support.servers import is_listening, running, wait_until

    port = free_port()
    with running([sys.executable, "-P", __file__, folder, str(port), callback]) as process:
        wait_until(lambda: is_listening(port) or process.poll() is not None, "the provider")
        yield Provider(folder, port)


def told():
    return json.loads(Path(sys.argv[1], "provider.json").read_text())


def spoiling(respond):
    def handle(request):
        response = respond(request)
        if request.path == "/token/" and (spoilt := told()["spoilt"]) is not None:
            answer = json.loads(response.content)
            real = answer.pop("id_token")
            response.content = json.dumps(answer | ({"id_token": spoilt.format(real[:-12])} if spoilt else {}))
        return response

    return handle


def configure(folder):
    import django
    from django.conf import settings
    from joserfc.jwk import RSAKey

    settings.configure(
        SECRET_KEY="provider",
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF=__name__,
        LOGIN_URL="/login",
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": f"{folder}/provider.sqlite3"}},
        INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "oauth2_provider"],
        MIGRATION_MODULES=dict.fromkeys(["auth", "contenttypes", "oauth2_provider"]),
        SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
        MIDDLEWARE=[
            f"{__name__}.spoiling",
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ],
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],
        OAUTH2_PROVIDER={
            "OIDC_ENABLED": True,
            "PKCE_REQUIRED": True,
            "OIDC_RSA_PRIVATE_KEY": RSAKey.generate_key(2048).as_pem(private=True).decode(),
            "OAUTH2_VALIDATOR_CLASS": f"{__name__}.Claims",
            "SCOPES": dict.fromkeys(["openid", "profile", "email"], ""),
        },
    )
    django.setup()


if __name__ == "__main__":
    configure(sys.argv[1])

    from wsgiref.simple_server import WSGIRequestHandler

    from django.contrib import auth
    from django.contrib.auth.models import User
    from django.core.handlers.wsgi import WSGIHandler
    from django.core.management import call_command
    from django.core.servers.basehttp import ThreadedWSGIServer
    from django.http import HttpResponse, HttpResponseRedirect
    from django.urls import include, path
    from oauth2_provider.models import Application
    from oauth2_provider.oauth2_validators import OAuth2Validator

    class Claims(OAuth2Validator):
        oidc_claim_scope = None

        def get_additional_claims(self, request):
            """Those under `asked_for` are only in the answer of the userinfo endpoint."""
            claims = told()["claims"]
            asked_for = claims.pop("asked_for", {})
            return claims | (asked_for if "userinfo" in request.uri else {})

    def login(request):
        if request.method == "GET":
            return HttpResponse('<link rel="icon" href="data:,"><form method="post"><button>Log in</button></form>')
        auth.login(request, User.objects.get())
        return HttpResponseRedirect(request.GET["next"])

    urlpatterns = [path("login", login), path("", include("oauth2_provider.urls"))]
    call_command("migrate", run_syncdb=True, verbosity=0)
    User.objects.create(username="someone")
    Application.objects.create(
        client_id=CLIENT_ID,
        client_secret=CLIENT_SECRET,
        client_type="confidential",
        authorization_grant_type="authorization-code",
        redirect_uris=sys.argv[3],
        algorithm="RS256",
        skip_authorization=True,
    )
    server = ThreadedWSGIServer(("127.0.0.1", int(sys.argv[2])), WSGIRequestHandler)
    server.set_app(WSGIHandler())
    server.serve_forever()
