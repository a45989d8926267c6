from django.urls import URLPattern, URLResolver, include, path, re_path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from api.problems import no_such_route
from api.views import (
    bulk,
    code,
    governance,
    health,
    inventory,
    jobs,
    logs,
    metrics,
    nodes,
    pipelines,
    records,
    secrets,
    sweeps,
    tenants,
    tokens,
    utilisation,
    webhooks,
)
from jobsvc.jobs import actions
from jobsvc.jobs.bulk import ACTIONS

Routes = list[URLPattern | URLResolver]

job_routes = [
    path("cancel", jobs.control(actions.cancel_job, "Stops the job for good. Its logs are kept.")),
    path("suspend", jobs.control(actions.suspend_job, "Stops the job's pods and frees its quota.")),
    path("resume", jobs.control(actions.resume_job, "Queues a suspended job for a new attempt.")),
    path("abandon", jobs.control(actions.abandon_job, "Ends a job whose cluster does not answer.")),
    path("approve", jobs.decision(actions.approve_job, "Lets a job that a rule holds go on.")),
    path("reject", jobs.decision(actions.reject_job, "Ends a job that a rule holds.")),
    path("resubmit", jobs.Resubmit.as_view()),
    path("resubmit-downstream", pipelines.ResubmitDownstream.as_view()),
    path("pipeline", pipelines.Pipeline.as_view()),
    path("events", jobs.Events.as_view()),
    path("pods", jobs.Pods.as_view()),
    path("utilisation", utilisation.JobUtilisation.as_view()),
    path("metrics", metrics.Metrics.as_view()),
    path("logs", logs.Log.as_view()),
    path("logs/runs", logs.Runs.as_view()),
]
tenant_routes: Routes = [
    path("jobs", jobs.Jobs.as_view()),
    path("jobs/bulk", jobs.Bulk.as_view()),
    *(path(f"jobs/{action}", bulk.act_on_many(action)) for action in ACTIONS),
    path("jobs/<uuid:id>", jobs.OneJob.as_view()),
    path("jobs/<uuid:id>/", include(job_routes)),
    path("code", code.Snapshots.as_view()),
    path("code/<slug:id>", code.OneSnapshot.as_view()),
    path("code/<slug:id>/archive", code.Archive.as_view()),
    path("secrets", secrets.Secrets.as_view()),
    path("secrets/<str:name>", secrets.OneSecret.as_view()),
    *sweeps.routes,
    path("objects", inventory.Objects.as_view()),
    path("policy", governance.TenantPolicy.as_view()),
    path("approval-rules", governance.ApprovalRules.as_view()),
    path("audit", records.TenantAudit.as_view()),
    path("usage", records.TenantUsage.as_view()),
    path("utilisation", utilisation.TenantUtilisation.as_view()),
    path("members", tenants.Members.as_view()),
    path("members/<str:username>", tenants.OneMember.as_view()),
    path("tokens", tokens.ServiceTokens.as_view()),
    path("tokens/<uuid:id>", tokens.OneServiceToken.as_view()),
    path("webhooks", webhooks.Webhooks.as_view()),
    path("webhooks/<uuid:id>", webhooks.OneWebhook.as_view()),
    path("webhooks/<uuid:id>/deliveries", webhooks.Deliveries.as_view()),
    path("webhooks/<uuid:id>/test", webhooks.SendTest.as_view()),
    path("webhooks/deliveries/<uuid:id>/resend", webhooks.Resend.as_view()),
]
v1_routes: Routes = [
    path("tenants", tenants.Tenants.as_view()),
    path("tenants/<slug:tenant>", tenants.OneTenant.as_view()),
    path("tenants/<slug:tenant>/", include(tenant_routes)),
    path("tokens", tokens.PersonalTokens.as_view()),
    path("tokens/<uuid:id>", tokens.OnePersonalToken.as_view()),
    path("me", governance.Me.as_view()),
    path("users", governance.Users.as_view()),
    path("clusters", governance.Clusters.as_view()),
    *nodes.routes,
    path("audit", records.PlatformAudit.as_view()),
    path("usage", records.PlatformUsage.as_view()),
    path("schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path("docs", SpectacularSwaggerSplitView.as_view(url_name="schema")),
]
urlpatterns = [
    path("api/v1/", include(v1_routes)),
    re_path(r"^api(?:/|$)", no_such_route),
    path("healthz", health.healthz),
    path("readyz", health.readyz),
    path("metrics", health.metrics),
]
