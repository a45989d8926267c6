"""Only those of django-allauth's routes that we use."""

from allauth.account import views as account
from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.providers.openid_connect import views as oidc
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path
from requests import RequestException


def change_password(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated and not request.user.has_usable_password():
        messages.info(request, "You log in by single sign-on, so you have no password here.")
        return redirect(settings.LOGIN_REDIRECT_URL)
    response: HttpResponse = account.password_change(request)
    return response


def start_oidc(request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        response: HttpResponse = oidc.login(request, provider_id)
    except RequestException as error:
        response = get_adapter().on_authentication_error(request, provider_id, exception=error)
    return response


urlpatterns = [
    path("login/", account.login, name="account_login"),
    path("logout/", account.logout, name="account_logout"),
    path("password/change/", change_password, name="account_change_password"),
]
if settings.OIDC_ISSUER:
    provider = {"provider_id": settings.OIDC_ISSUER}
    urlpatterns += [
        path("oidc/login/", start_oidc, provider, name="openid_connect_login"),
        path("oidc/callback/", oidc.callback, provider, name="openid_connect_callback"),
    ]
