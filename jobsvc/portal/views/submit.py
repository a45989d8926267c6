"""Writing a job, checking it on the way, and submitting it."""

import hashlib
from dataclasses import dataclass

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRedirect

from jobsvc.jobs.queries import find_job, visible_jobs
from jobsvc.jobs.submitting import submit_job, submit_jobs
from jobsvc.pages.carrying import carry
from jobsvc.portal.checking import Check, Remark, check_text
from jobsvc.portal.drafts import Draft
from jobsvc.portal.examples import all_examples
from jobsvc.portal.short_forms import blank, inputs_of
from jobsvc.portal.views.base import TenantPage, cleaned
from jobsvc.specs.findings import ROOT, Finding
from jobsvc.specs.kinds import all_forms
from jobsvc.specs.reading import MAX_BODY_BYTES
from jobsvc.tenants.errors import NotFoundError, ServiceError
from jobsvc.tenants.models import Role

YAML = "yaml"
FIRST_FORM = "pytorch"
EARLIER_JOBS = 5


class Start(forms.Form):
    form = forms.CharField(required=False)
    example = forms.CharField(required=False)
    code = forms.CharField(required=False)
    clone = forms.UUIDField(required=False)


@dataclass(frozen=True)
class Note:
    level: str
    remark: Remark
    # The short form's input that it is about.
    input: str


class Submit(TenantPage):
    template, fragment, section = "portal/submit/page.html", "portal/submit/answer.html", "submit"

    def enter(self) -> None:
        super().enter()
        self.access.require(Role.SUBMITTER)

    def get(self, request: HttpRequest) -> HttpResponse:
        start = cleaned(Start(request.GET))
        if "draft" in self.carried:
            # The page asks for its check, as a refusal here would lose the draft.
            return self._show_draft(Draft(self.carried["draft"]), Check())
        if start["clone"]:
            draft = Draft.of_source(find_job(visible_jobs(self.access), start["clone"]).spec.source)
        elif start["example"]:
            if not (example := all_examples().get(start["example"])):
                raise NotFoundError("example_not_found", "There is no such example.")
            draft = Draft.of_source(example.text)
        else:
            form = all_forms().get(start["form"] or FIRST_FORM)
            draft = Draft.of_inputs(form, blank(form) | {"code": start["code"]}) if form else Draft()
        return self._show_draft(draft, Check() if draft.is_blank else self._check(draft))

    def post(self, request: HttpRequest) -> HttpResponse:
        sent, intent = request.POST, request.POST.get("intent")
        if form := all_forms().get(sent.get("form", "")):
            draft = Draft.of_inputs(
                form, {each.name: sent.get(f"field-{each.name}", "") for each in form.fields}
            )
        else:
            draft = Draft(sent.get("text", "").replace("\r\n", "\n"))
        if intent == YAML and not draft.unreadable:
            return self._lead_to(carry(request, redirect(f"{request.path}?form={YAML}"), draft=draft.text))
        if intent in ("check", YAML):
            return self._show_draft(draft, Check() if draft.is_blank else self._check(draft))

        check = self._check(draft)
        try:
            # Even with errors: the name that is in use may be that of the first click's job.
            if not draft.unreadable:
                return self._submit(draft.text, is_bulk=check.job_count > 1)
        except ServiceError as refusal:
            check.errors = check.errors or [Remark(Finding(ROOT, refusal.code, refusal.message))]
        return self._show_draft(draft, check, is_refused=True)

    def _check(self, draft: Draft) -> Check:
        check = check_text(self.access, draft.text)
        check.errors[:0] = map(Remark, draft.unreadable)
        return check

    def _submit(self, text: str, *, is_bulk: bool) -> HttpResponse:
        # With the text in it, the key lets one page send different jobs, as after going back to it.
        page_key = self.request.POST.get("page_key")
        key = hashlib.sha256(f"{page_key} {text}".encode()).hexdigest() if page_key else ""
        if is_bulk:
            jobs = submit_jobs(self.access, text, idempotency_key=key)
            response = self.go("jobs", saying=f"Submitted {len(jobs)} jobs.")
        else:
            response = self.go("job", submit_job(self.access, text, idempotency_key=key).id)
        return self._lead_to(response)

    def _lead_to(self, response: HttpResponse) -> HttpResponse:
        """A script would follow a plain redirect itself, and leave the page where it is."""
        if not self.is_htmx:
            return response
        for_script = HttpResponseClientRedirect(response["Location"])
        for_script.cookies = response.cookies
        return for_script

    def _show_draft(self, draft: Draft, check: Check, *, is_refused: bool = False) -> HttpResponse:
        notes = [Note("error", remark, _input_of(draft, remark)) for remark in check.errors]
        # A field that has not been reached yet is not a mistake.
        missing = [note for note in notes if note.input and not draft.typed[note.input] and not is_refused]
        missing = [note for note in missing if note.remark.finding.code == "required"]
        notes = [note for note in notes if note not in missing]
        notes += [Note("warning", remark, _input_of(draft, remark)) for remark in check.warnings]
        common, rare = inputs_of(draft.form, draft.typed) if draft.form else ([], [])
        own_jobs = visible_jobs(self.access).filter(owner=self.caller.name)
        return self.show(
            400 if is_refused and not self.is_htmx else 200,
            draft=draft,
            check=check,
            notes=notes,
            missing=missing,
            error_count=len(check.errors) - len(missing),
            is_refused=is_refused,
            is_unsent="draft" in self.carried,
            common=common,
            rare=rare,
            uses_rare=any(each.text for each in rare),
            forms=sorted(all_forms(), key=lambda name: name != FIRST_FORM),
            examples=all_examples,
            earlier=own_jobs.order_by("-created_at")[:EARLIER_JOBS],
            max_bytes=MAX_BODY_BYTES,
        )


def _input_of(draft: Draft, remark: Remark) -> str:
    path = remark.finding.path
    name = "name" if path == ROOT / "metadata" / "name" else next(iter(path.parts), "")
    return str(name) if name in draft.typed else ""
