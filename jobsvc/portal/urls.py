from django.urls import include, path

from jobsvc.jobs.actions import RULES
from jobsvc.jobs.bulk import ACTIONS
from jobsvc.portal.views import (
    actions,
    code,
    job,
    jobs,
    notifications,
    overview,
    people,
    pipelines,
    queue,
    records,
    schedules,
    secrets,
    submit,
    sweeps,
    utilisation,
    volumes,
    webhooks,
)

app_name = "portal"

job_routes = [
    path("logs", job.Logs.as_view(), name="logs"),
    path("logs/text", job.LogText.as_view(), name="log_text"),
    path("resubmit-downstream", pipelines.ResubmitDownstream.as_view(), name="resubmit_downstream"),
    path("resources", utilisation.Resources.as_view(), name="resources"),
    path("manifests", job.Manifests.as_view(), name="manifests"),
    *(path(action, actions.Act.as_view(action=action), name=action) for action in RULES),
]
tenant_routes = [
    path("", overview.Overview.as_view(), name="overview"),
    path("navigation", overview.Navigation.as_view(), name="navigation"),
    path("jobs", jobs.Jobs.as_view(), name="jobs"),
    *(
        path(f"jobs/{each}", actions.ActOnSeveral.as_view(action=each), name=f"{each}_several")
        for each in ACTIONS
    ),
    *sweeps.routes,
    path("jobs/<uuid:id>", job.Summary.as_view(), name="job"),
    path("queue", queue.Queue.as_view(), name="queue"),
    path("approvals", jobs.Approvals.as_view(), name="approvals"),
    path("submit", submit.Submit.as_view(), name="submit"),
    path("code", code.Snapshots.as_view(), name="code"),
    path("code/<slug:id>/archive", code.Archive.as_view(), name="code_archive"),
    path("secrets", secrets.Secrets.as_view(), name="secrets"),
    path("secrets/<str:name>/delete", secrets.DeleteSecret.as_view(), name="delete_secret"),
    path("usage", records.Usage.as_view(), name="usage"),
    path("usage.csv", records.UsageCsv.as_view(), name="usage_csv"),
    path("volumes", volumes.Volumes.as_view(), name="volumes"),
    path("volumes/<str:volume>", volumes.Browse.as_view(), name="volume"),
    path("volumes/<str:volume>/download", volumes.Download.as_view(), name="download"),
    path("volumes/<str:volume>/grow", volumes.GrowVolume.as_view(), name="grow_volume"),
    path("volumes/<str:volume>/delete", volumes.DeleteVolume.as_view(), name="delete_volume"),
    path("audit", records.Audit.as_view(), name="audit"),
    path("members", people.Members.as_view(), name="members"),
    path("members/role", people.ChangeRole.as_view(), name="change_role"),
    path("members/remove", people.RemoveMember.as_view(), name="remove_member"),
    path("tokens", people.ServiceTokens.as_view(), name="service_tokens"),
    path("tokens/<uuid:id>/revoke", people.RevokeServiceToken.as_view(), name="revoke_service_token"),
    path("schedules", schedules.Schedules.as_view(), name="schedules"),
    path("schedules/new", schedules.Edit.as_view(), name="new_schedule"),
    path("schedules/<uuid:id>", schedules.OneSchedule.as_view(), name="schedule"),
    path("schedules/<uuid:id>/edit", schedules.Edit.as_view(), name="edit_schedule"),
    *(
        path(f"schedules/<uuid:id>/{action}", schedules.Act.as_view(action=action), name=f"{action}_schedule")
        for action in ("pause", "resume", "run", "delete")
    ),
    path("notifications", notifications.Notifications.as_view(), name="notifications"),
    path("notifications/<uuid:id>/test", notifications.SendTest.as_view(), name="test_notification"),
    path("notifications/<uuid:id>/delete", notifications.Delete.as_view(), name="delete_notification"),
    path("webhooks", webhooks.Webhooks.as_view(), name="webhooks"),
    path("webhooks/<uuid:id>", webhooks.Deliveries.as_view(), name="deliveries"),
    path("webhooks/<uuid:id>/test", webhooks.SendTest.as_view(), name="test_webhook"),
    path("webhooks/deliveries/<uuid:id>/resend", webhooks.Resend.as_view(), name="resend"),
    path("webhooks/<uuid:id>/delete", webhooks.DeleteWebhook.as_view(), name="delete_webhook"),
]
urlpatterns = [
    path("", overview.Front.as_view(), name="front"),
    path("tenants", overview.Tenants.as_view(), name="tenants"),
    path("tokens", people.PersonalTokens.as_view(), name="tokens"),
    path("tokens/<uuid:id>/revoke", people.RevokePersonalToken.as_view(), name="revoke_token"),
    path("t/<slug:tenant>/", include(tenant_routes)),
    path("t/<slug:tenant>/jobs/<uuid:id>/", include(job_routes)),
]
