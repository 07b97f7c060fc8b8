import logging
from collections.abc import Callable
from datetime import timedelta
from functools import wraps

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client.errors import MismatchingIssuerError, MismatchingStateError
from django.conf import settings
from django.contrib import auth
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET
from requests import RequestException

from bpmn.errors import Rejection
from orchestrator.people.identities import user_vouched_for
from orchestrator.people.models import User
from webapp.connections import give_back_connection
from webapp.oidc import provider
from webapp.pages import errors

logger = logging.getLogger(__name__)

View = Callable[[HttpRequest], HttpResponse]

NEXT = "oidc_next"
SIGN_IN_WITHIN = timedelta(hours=1)
# The provider is asked only at sign-in, so this is how long a role outlives its removal there.
SESSION_LASTS = timedelta(hours=12)


def with_provider(view: View) -> View:
    @never_cache
    @require_GET
    @wraps(view)
    def answering(request: HttpRequest) -> HttpResponse:
        try:
            return view(request)
        except Rejection as rejection:
            return errors.rejected(request, rejection)
        except MismatchingStateError:
            return errors.answer(request, 403, "This sign-in has expired, or began in another browser. Sign in again.")
        except MismatchingIssuerError:
            return errors.answer(request, 502, "The provider names another issuer than CASEWRIGHT_OIDC_ISSUER.")
        except AuthlibBaseError as error:
            # Anyone can put an error into the address, and its words must not appear as ours.
            reason = "" if "error" in request.GET else f" ({error.error})"
            return errors.answer(request, 403, f"The provider did not sign you in{reason}. Try again, or ask an admin.")
        except RequestException as error:
            logger.warning("the identity provider does not answer: %s", error)
            return errors.answer(request, 502, "The identity provider does not answer. Try again in a moment.")

    return answering


@with_provider
def start(request: HttpRequest) -> HttpResponse:
    """Reached by a link: the content security policy would stop a form whose answer leads to another host."""
    path = reverse("oidc:callback")
    back = settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
    response = provider.client().authorize_redirect(request, back)
    wanted = request.GET.get("next", "")
    request.session[NEXT] = wanted if url_has_allowed_host_and_scheme(wanted, allowed_hosts=None) else "/"
    if not request.user.is_authenticated:
        # Anyone can make a session here, so they must not pile up.
        request.session.set_expiry(SIGN_IN_WITHIN)
        request.session.clear_expired()
    return response


@with_provider
def callback(request: HttpRequest) -> HttpResponse:
    wanted = request.session.get(NEXT, "/")
    # The session is read, and a shared connection should not wait for the provider.
    give_back_connection()
    user = user_vouched_for(provider.person_returning(request))
    request.session.pop(NEXT, None)
    auth.login(request, user)
    return HttpResponseRedirect(wanted)


@receiver(auth.user_logged_in)
def set_session_end(request: HttpRequest, user: User, **_: object) -> None:
    """Also for someone who began at the provider, and then used a password after all."""
    request.session.set_expiry(None if user.is_local else SESSION_LASTS)
