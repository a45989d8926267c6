from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse

from jobsvc.logging import Handler

POLICY = "default-src 'self'; object-src 'none'; base-uri 'none'; frame-ancestors 'none'"
# Their libraries need inline scripts and styles.
OTHERS = ("/admin/", "/api/")


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if not request.path_info.startswith(OTHERS):
            # Browsers apply form-action to redirects too, and a provider may send a login anywhere.
            leads_away = settings.OIDC_ISSUER and request.path == reverse("account_login")
            response.setdefault(
                "Content-Security-Policy", POLICY + ("" if leads_away else "; form-action 'self'")
            )
        return response

    return middleware
