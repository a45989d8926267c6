"""Whether the log store takes what it is given, as the archivers last found."""

from django.db.models import QuerySet

from jobsvc.jobs.models import Log


def unstorable_logs() -> QuerySet[Log]:
    """Those that are still to be had from their nodes, and whose last copy the store did not take."""
    return Log.objects.filter(due_at__isnull=False).exclude(store_error="")
