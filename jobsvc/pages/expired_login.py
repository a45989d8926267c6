"""A form that is sent after its login has expired.

A login can lead on only to a GET, so it leads back to the page that had the form, with word that nothing
was done.
"""

from urllib.parse import parse_qs, urlsplit

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET

from jobsvc.logging import Handler

NOT_DONE = "Your login had expired, so your last action was not carried out. Please do it again."


def referring_page(request: HttpRequest) -> str:
    """The address of the page that the request came from, if that is one of ours."""
    address = request.headers.get("Referer", "")
    return address if "://" in address and _is_ours(request, address) else ""


def return_after_login(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if request.method != "POST" or not _needs_login(request, response):
            return response
        return redirect_to_login(reverse("not_done", query={"page": referring_page(request)}))

    return middleware


@require_GET
def not_done(request: HttpRequest) -> HttpResponse:
    if not request.user.is_authenticated:
        return redirect_to_login(request.get_full_path())
    messages.warning(request, NOT_DONE)
    page = request.GET.get("page", "")
    return HttpResponseRedirect(page if page.isprintable() and _is_ours(request, page) else "/")


def _needs_login(request: HttpRequest, response: HttpResponseBase) -> bool:
    if request.path_info.startswith("/api/") or "HX-Request" in request.headers:
        return False
    leads_back = parse_qs(urlsplit(response.get("Location", "")).query).get("next")
    # A browser that has dropped all its cookies fails the CSRF check before it is asked to log in.
    has_no_cookies = (
        response.status_code == 403
        and bool(referring_page(request))
        and not request.path_info.startswith("/accounts/")
    )
    return (leads_back == [request.get_full_path()] or has_no_cookies) and not request.user.is_authenticated


def _is_ours(request: HttpRequest, address: str) -> bool:
    return url_has_allowed_host_and_scheme(address, request.get_host())
