from django.urls import include, path

from jobsvc.jobs.actions import RULES
from jobsvc.portal.views import actions, job, jobs, overview

app_name = "portal"

job_routes = [
    path("logs", job.Logs.as_view(), name="logs"),
    path("logs/text", job.LogText.as_view(), name="log_text"),
    path("manifests", job.Manifests.as_view(), name="manifests"),
    *(path(action, actions.Act.as_view(action=action), name=action) for action in RULES),
]
tenant_routes = [
    path("", overview.Overview.as_view(), name="overview"),
    path("jobs", jobs.Jobs.as_view(), name="jobs"),
    path("jobs/cancel", actions.CancelSeveral.as_view(), name="cancel_several"),
    path("jobs/<uuid:id>", job.Summary.as_view(), name="job"),
    path("approvals", jobs.Approvals.as_view(), name="approvals"),
]
urlpatterns = [
    path("", overview.Front.as_view(), name="front"),
    path("tenants", overview.Tenants.as_view(), name="tenants"),
    path("t/<slug:tenant>/", include(tenant_routes)),
    path("t/<slug:tenant>/jobs/<uuid:id>/", include(job_routes)),
]
