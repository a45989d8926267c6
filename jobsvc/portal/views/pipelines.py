from django.http import HttpRequest, HttpResponse
from django.template.defaultfilters import pluralize

from jobsvc.jobs.pipelines import resubmit_downstream
from jobsvc.portal.views.base import JobPage


class ResubmitDownstream(JobPage):
    def post(self, request: HttpRequest) -> HttpResponse:
        key = request.POST.get("page_key", "")
        first, *later = resubmit_downstream(self.access, self.job.id, idempotency_key=key)
        saying = f"Submitted {first.name} and {len(later)} later job{pluralize(len(later))}."
        return self.go("job", first.id, saying=saying)
