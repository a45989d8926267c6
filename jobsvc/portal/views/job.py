"""One job: a heading that says how it stands, and a tab below."""

from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.http import content_disposition_header
from django_htmx.http import HTMX_STOP_POLLING

from jobsvc.cluster.errors import ClusterError
from jobsvc.code.reviewing import code_of
from jobsvc.jobs.admission.estimates import estimate_start
from jobsvc.jobs.logs.choosing import Choice, LogQuery
from jobsvc.jobs.logs.http import log_response
from jobsvc.jobs.logs.writing import last_writes
from jobsvc.jobs.pipelines import links_after, links_before
from jobsvc.jobs.queries import find_attempt, find_failure, shown_pods
from jobsvc.jobs.timeline import Source, timeline
from jobsvc.portal.listing import listed
from jobsvc.portal.pods import by_role
from jobsvc.portal.views.base import JobPage, as_text, cleaned
from jobsvc.schedules.managing import schedule_of
from jobsvc.specs.schemas import INT32_MAX
from jobsvc.specs.yaml_text import dump_yaml
from jobsvc.tenants.errors import ServiceError, UnavailableError


class WhichAttempt(forms.Form):
    attempt = forms.IntegerField(required=False, min_value=1, max_value=INT32_MAX)


class WhichLog(WhichAttempt):
    pod = forms.CharField(required=False)
    container = forms.CharField(required=False)
    run = forms.IntegerField(required=False, min_value=1)


class HowToRead(WhichLog):
    tail = forms.IntegerField(required=False, min_value=0, max_value=INT32_MAX)
    after = forms.CharField(required=False)
    follow = forms.BooleanField(required=False)
    timestamps = forms.BooleanField(required=False)
    heartbeat = forms.BooleanField(required=False)


class Tab(JobPage):
    def show_tab(self, **context: Any) -> HttpResponse:
        job = self.job
        return self.show(
            HTMX_STOP_POLLING if self.is_htmx and job.is_finished else 200,
            **vars(listed(self.access, [job])[0]),
            failure=find_failure(job),
            attempts=range(job.attempt, 0, -1),
            **context,
        )


class Summary(Tab):
    template, fragment = "portal/job/page.html", "portal/job/summary.html"

    def get(self, request: HttpRequest) -> HttpResponse:
        job, every_event = self.job, request.GET.get("events") == "all"
        attempt = find_attempt(job, cleaned(WhichAttempt(request.GET))["attempt"])
        events = timeline(job)
        shown = [each for each in events if every_event or each.warning or each.source == Source.SERVICE]
        return self.show_tab(
            attempt=attempt,
            roles=by_role(
                attempt.plan if attempt else job.spec.plan(), shown_pods(attempt), last_writes(attempt)
            ),
            events=shown[::-1],
            hidden_events=len(events) - len(shown),
            every_event=every_event,
            estimated_start=estimate_start(job),
            code=code_of(job),
            schedule=schedule_of(job),
            before=links_before(job),
            after=links_after(self.access, job),
        )


class Manifests(Tab):
    template, fragment = "portal/job/manifests.html", "portal/job/heading.html"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self.show_tab(defaulted="" if self.is_htmx else dump_yaml([_in_order(self.job.spec.manifest)]))


class Logs(Tab):
    template, fragment = "portal/job/logs.html", "portal/job/log_choice.html"

    def get(self, request: HttpRequest) -> HttpResponse:
        """A choice that the one before it has made impossible falls back to the default."""
        query = LogQuery(**cleaned(WhichLog(request.GET)))
        attempt = find_attempt(self.job, query.attempt)
        pods = {pod.name: pod for pod in shown_pods(attempt)}
        pod = pods.get(query.pod) or next(iter(pods.values()), None)
        containers = [container.name for container in pod.containers] if pod else []
        query = replace(
            query,
            pod=query.pod if query.pod in pods else "",
            container=query.container if query.container in containers else "",
        )
        runs = len(Choice(self.job, query).logs_from(attempt.number)) if attempt else 0
        query = replace(query, run=query.run if query.run and query.run <= runs else None)
        return self.show_tab(
            chosen=query,
            log_query=urlencode({name: value for name, value in vars(query).items() if value}),
            pods=pods,
            containers=containers,
            runs=range(runs, 0, -1),
        )


class LogText(JobPage):
    """What the viewer reads, and what is downloaded."""

    def get(self, request: HttpRequest) -> HttpResponseBase:
        query = LogQuery(**cleaned(HowToRead(request.GET)))
        try:
            response = log_response(request, self.job, query, self.access)
        except ClusterError:
            raise UnavailableError("cluster_unreachable", "The cluster did not answer.") from None
        response["Content-Disposition"] = str(
            content_disposition_header(True, f"{query.pod or self.job.name}.log")
        )
        return response

    def refuse(self, refusal: ServiceError) -> HttpResponse:
        return as_text(refusal)


def _in_order(value: Any) -> Any:
    """The database orders keys by their length. This is how kubectl does, but with names first."""
    if isinstance(value, dict):
        return {key: _in_order(value[key]) for key in sorted(value, key=lambda key: (key != "name", key))}
    return [_in_order(item) for item in value] if isinstance(value, list) else value
