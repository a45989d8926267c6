"""Requests to the service, and when to send one again."""

import math
import random
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any

import httpx

from jobsvc.client.config import Config
from jobsvc.client.errors import BY_STATUS, ApiError, ConfigError, JobsvcError, UnreachableError
from jobsvc.client.models import Finding

# Told of each failure and the seconds until the next try. It may raise to give up.
OnRetry = Callable[[JobsvcError, float], None]

CONNECT_SECONDS = 5
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.25, 5
PASSING_STATUSES = (429, 502, 503, 504)


def may_pass(error: ApiError | UnreachableError, is_waiting: bool) -> bool:
    if not isinstance(error, ApiError):
        return True
    return error.status in PASSING_STATUSES or (error.status >= 500 and is_waiting)


class Retries:
    """The pauses between the tries of one call. Until a `deadline`, it sits out any fault of the server."""

    def __init__(self, seconds: float, on_retry: OnRetry, deadline: float | None = None) -> None:
        self._seconds, self._on_retry, self._deadline = seconds, on_retry, deadline
        self.reset()

    def reset(self) -> None:
        self._pause, self._failing_since = FIRST_PAUSE_SECONDS, math.inf

    def pause_or_raise(self, error: ApiError | UnreachableError) -> None:
        now = time.monotonic()
        self._failing_since = min(self._failing_since, now)
        left = (self._failing_since + self._seconds if self._deadline is None else self._deadline) - now
        asked = error.retry_after if isinstance(error, ApiError) else 0
        if left <= asked or not may_pass(error, self._deadline is not None):
            raise error
        # The spread keeps the clients of a server that restarts from all coming back at once.
        pause = min(asked + self._pause * random.uniform(0.5, 1), left)
        # A server may close an idle connection just as we use it, which is not worth a word.
        if self._pause > FIRST_PAUSE_SECONDS or isinstance(error, ApiError) or not error.ever_connected:
            self._on_retry(error, pause)
        self._pause = min(self._pause * 2, LONGEST_PAUSE_SECONDS)
        time.sleep(pause)


class Transport:
    def __init__(self, config: Config, timeout: float, retry_seconds: float, on_retry: OnRetry) -> None:
        self.url, self._timeout = config.url, timeout
        self._retry_seconds, self._on_retry = retry_seconds, on_retry
        self._ever_connected = False
        headers = {"Authorization": f"Bearer {config.token}", "User-Agent": "jobsvc-client"}
        try:
            self._http = httpx.Client(base_url=f"{config.url}/api/v1/", headers=headers)
        except OSError as error:
            raise ConfigError(f"The certificates in SSL_CERT_FILE cannot be read: {error}") from None
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            raise ConfigError(f"The proxy in the environment cannot be used: {error}") from None

    def close(self) -> None:
        self._http.close()

    def retries(self, deadline: float | None = None) -> Retries:
        return Retries(self._retry_seconds, self._on_retry, deadline)

    def call(self, method: str, path: str, *, deadline: float | None = None, **request: Any) -> Any:
        """The answer's JSON. The request must be safe to repeat."""
        retries, lost_reply = self.retries(deadline), False
        while True:
            try:
                with self.open(method, path, deadline=deadline, **request) as response:
                    return self._json(response)
            except ApiError as error:
                error.after_lost_reply = lost_reply
                lost_reply |= error.status >= 500
                retries.pause_or_raise(error)
            except UnreachableError as error:
                lost_reply |= error.ever_connected
                retries.pause_or_raise(error)

    def pages(
        self, path: str, query: dict[str, Any], deadline: float | None = None
    ) -> Iterator[dict[str, Any]]:
        """The rows of a list. Its pages are fetched as they are needed."""
        while True:
            page = self.call("GET", path, query=query, deadline=deadline)
            yield from page["results"]
            if not page["next"]:
                return
            # Behind a proxy, the address in `next` may not be one that we can reach.
            query = query | {"cursor": httpx.URL(page["next"]).params["cursor"]}

    @contextmanager
    def open(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        deadline: float | None = None,
        **request: Any,
    ) -> Iterator[httpx.Response]:
        """One try, whose body is yet to be read. A break while it is read is an UnreachableError too."""
        params = {key: value for key, value in (query or {}).items() if value not in (None, "")}
        seconds = min(self._timeout, max((deadline or math.inf) - time.monotonic(), CONNECT_SECONDS))
        timeout = httpx.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS))
        try:
            prepared = self._http.build_request(method, path, params=params, timeout=timeout, **request)
            with closing(self._http.send(prepared, stream=True)) as response:
                self._ever_connected = True
                if not (response.is_success or response.status_code == httpx.codes.SWITCHING_PROTOCOLS):
                    raise self._refusal(response)
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            if _is_about_certificate(error):
                remedy = "If your organisation has its own authority, name its file in SSL_CERT_FILE."
                raise ConfigError(
                    f"The certificate of {self.url} is not trusted: {error}. {remedy}"
                ) from None
            cause = str(error).rpartition("] ")[2] or "timed out"
            raise UnreachableError(f"Cannot reach {self.url}: {cause}.", self._ever_connected) from None
        except (httpx.LocalProtocolError, httpx.InvalidURL, UnicodeEncodeError) as error:
            raise JobsvcError(f"The request cannot be sent: {error}") from None
        except httpx.RequestError as error:
            self._ever_connected = True
            is_late = isinstance(error, httpx.TimeoutException)
            what = f"did not answer for {seconds:.0f} s" if is_late else "dropped the connection"
            raise UnreachableError(f"{self.url} {what}.") from None

    def _json(self, response: httpx.Response) -> Any:
        if response.status_code == httpx.codes.NO_CONTENT:
            return None
        response.read()
        with suppress(ValueError):
            if isinstance(answer := response.json(), dict):
                return answer
        raise ConfigError(f"{self.url} does not answer as jobsvc does; check the address.")

    def _refusal(self, response: httpx.Response) -> JobsvcError:
        status, asked = response.status_code, response.headers.get("Retry-After", "")
        response.read()
        if response.has_redirect_location:
            target = response.headers["Location"].partition("/api/v1/")[0]
            return ConfigError(f"{self.url} redirects to {target}; if that is the service, use that address.")
        try:
            problem = response.json()
            code, detail = problem["code"], problem["detail"]
            errors = [Finding.from_json(error) for error in problem["errors"]]
        except (ValueError, KeyError, TypeError):  # It is a proxy's, or another program's.
            advice = "; check the address" if status in (400, 404, 405) else ""
            code, detail, errors = "", f"{self.url} answered {status} {response.reason_phrase}{advice}.", []
        kind = BY_STATUS.get(status, ApiError) if code else ApiError
        return kind(status, code, detail, errors, int(asked) if asked.isdecimal() else 0)


def _is_about_certificate(error: BaseException | None) -> bool:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None
