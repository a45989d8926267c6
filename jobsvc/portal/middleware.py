from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse

from jobsvc.logging import Handler

POLICY = "default-src 'self'; object-src 'none'; base-uri 'none'; frame-ancestors 'none'"
# The admin's theme has inline styles, and Alpine, which evaluates attributes. No inline script runs.
ADMIN_POLICY = (
    f"{POLICY}; script-src 'self' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; img-src 'self' data:"
)


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        # The API's documentation needs inline scripts.
        if not request.path_info.startswith("/api/"):
            policy = ADMIN_POLICY if request.path_info.startswith("/admin/") else POLICY
            # Browsers apply form-action to redirects too, and a provider may send a login anywhere.
            leads_away = settings.OIDC_ISSUER and request.path == reverse("account_login")
            response.setdefault(
                "Content-Security-Policy", policy + ("" if leads_away else "; form-action 'self'")
            )
        return response

    return middleware
