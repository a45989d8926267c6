"""A body arrives whole before anything else is done with its request, on every route.

So a slow one holds no database connection, and its token or session is judged as it is afterwards.
"""

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponseBase, UnreadablePostError
from django.urls import Resolver404, resolve

from api.authentication import bearer_token
from api.bodies import Body
from api.middleware import as_plain_text
from api.problems import handle_exception
from jobsvc.database import release_connection
from jobsvc.logging import Handler
from jobsvc.specs.reading import MAX_BYTES
from jobsvc.tenants.access import Caller, visible_tenants
from jobsvc.tenants.errors import ServiceError, TooLargeError, TooSlowError
from jobsvc.tenants.slots import Slots
from jobsvc.tenants.tokens import authenticate

# A body that comes within this time costs no look at who sends it.
PROMPT_SECONDS = 0.25
# A client that sends hundreds of requests at once may be this late with each.
GRACE_SECONDS = 3

_slow_bodies = Slots("too_many_uploads", "Too many slow uploads are under way")


def receive_body(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        body = request.META.get("wsgi.input")
        if isinstance(body, Body) and body.length:
            try:
                _receive(request, body)
            except (ServiceError, UnreadablePostError, OperationalError, InterfaceError) as error:
                problem = handle_exception(error, {})
                return problem if request.path_info.startswith("/api/") else as_plain_text(problem)
        return get_response(request)

    return middleware


def _receive(request: HttpRequest, body: Body) -> None:
    if not body.receive(PROMPT_SECONDS):
        sender = _sender(request)
        release_connection()
        if not (_slow_bodies.has_room(sender) and body.receive(GRACE_SECONDS)):
            with _slow_bodies.taken_by(sender):
                if not body.receive(settings.BODY_SECONDS):
                    message = f"The body did not arrive within {settings.BODY_SECONDS:g} s; send it again."
                    raise TooSlowError("body_too_slow", message)
    if body.length > MAX_BYTES:
        raise TooLargeError("too_large", f"No route takes a body of more than {MAX_BYTES >> 20} MiB.")


def _sender(request: HttpRequest) -> str:
    """Always a tenant of the caller's own, so that nobody can use up another's slots or find more."""
    caller = _caller(request)
    if caller is None:
        return "anonymous"
    if caller.is_platform_admin:
        return f"user:{caller.user.pk}"
    try:
        named = resolve(request.path_info).kwargs.get("tenant", "")
    except Resolver404:
        named = ""
    names = visible_tenants(caller).values_list("name", flat=True)
    return f"tenant:{names.filter(name=named).first() or names.first() or ''}"


def _caller(request: HttpRequest) -> Caller | None:
    if secret := bearer_token(request.headers):
        return authenticate(secret)
    session = SessionStore(request.COOKIES.get(settings.SESSION_COOKIE_NAME))
    user = User.objects.filter(pk=session.get(SESSION_KEY, 0), is_active=True).first()
    return Caller(user, "portal") if user else None
