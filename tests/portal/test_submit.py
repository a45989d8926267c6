import json

import pytest
import yaml

from jobsvc.jobs.models import Job
from jobsvc.portal.checking import check_text
from jobsvc.portal.drafts import Draft
from jobsvc.portal.examples import all_examples
from jobsvc.portal.short_forms import read_inputs
from jobsvc.specs.kinds import all_forms
from tests.manifests import BUSYBOX, gpu_job, pytorch_job
from tests.portal.visitor import HTMX, Html, Visitor, text_of

TYPED = {"form": "pytorch", "field-name": "train", "field-image": BUSYBOX, "field-command": "true"}
DOCUMENT = {"form": "pytorch", "name": "train", "image": BUSYBOX, "command": "true"}


def check(portal, data):
    return portal.post("submit", data | {"intent": "check"}, headers=HTMX)


def test_the_check_is_rate_limited_for_each_person(owner, teammate, settings):
    settings.REQUESTS_PER_MINUTE = 2

    *passed, refused = (check(Visitor(owner), TYPED) for _ in range(3))

    assert [answer.status_code for answer in (*passed, refused)] == [200, 200, 429]
    assert refused.text == f"You may make 2 requests a minute; try again in {refused['Retry-After']} s."
    assert check(Visitor(teammate), TYPED).status_code == 200
    assert owner.get("jobs").status_code == 200


@pytest.mark.parametrize(
    ("form", "field", "text", "value"),
    [
        ("pytorch", "workers", " 4 ", 4),
        ("pytorch", "workers", "four", "four"),
        ("pytorch", "name", "1e3", "1e3"),
        ("pytorch", "gang", "on", True),
        ("pytorch", "command", "a\r\n  b\r\n", "a\n  b"),
        ("pytorch", "env", "A=1\r\n\r\n B = x=y \r\nC=", {"A": "1", "B": "x=y", "C": ""}),
        ("volcano", "task_images", "a\r\n\r\nb", ["a", "b"]),
        ("gang", "task_groups", "- name: a\r\n  minMember: 2", [{"name": "a", "minMember": 2}]),
    ],
)
def test_what_is_typed_becomes_the_short_forms_value(form, field, text, value):
    draft = Draft.of_inputs(all_forms()[form], {field: text})

    assert read_inputs(draft.form, draft.typed)[0] == {"form": form, field: value}
    assert Draft.of_source(draft.text).text == draft.text


@pytest.mark.parametrize(
    ("change", "fits"),
    [
        ({"workers": 2, "cpu": 0.5, "env": {"A": 1}, "gang": False}, True),
        ({"command": ["python", "a b.py"]}, False),
        ({"env": {"A": " padded "}}, False),
        ({"env": {"A": "two\nB=lines"}}, False),
        ({"working_dir": "two\nlines"}, False),
    ],
)
def test_a_clone_opens_as_text_unless_the_inputs_hold_it_exactly(change, fits):
    source = json.dumps(DOCUMENT | change)

    draft = Draft.of_source(source)

    assert (draft.form is not None) == fits
    assert fits or draft.text == source


@pytest.mark.parametrize("name", all_forms())
def test_every_short_form_has_an_input_for_each_field(portal, name):
    names = Html(portal.get(f"submit?form={name}")).values("name")

    assert {f"field-{field.name}" for field in all_forms()[name].fields} <= set(names)


@pytest.mark.parametrize("name", all_examples())
def test_every_example_is_accepted(portal, name):
    found = portal.get(f"submit?example={name}").context["check"]

    assert (found.errors, len(found.previews)) == ([], 1)


def test_errors_are_shown_at_their_inputs_and_nothing_is_lost(portal):
    typed = TYPED | {"field-workers": "four", "field-env": "A: 1", "field-name": "Bad_Name"}

    response = portal.post("submit", typed)

    notes = {note.input for note in response.context["notes"] if note.level == "error"}
    assert (response.status_code, notes) == (400, {"workers", "env", "name"})
    assert Html(response).by_id("field-workers")["value"] == "four"
    assert "Must have name=value on each line, not A: 1" in text_of(response)
    assert not Job.objects.exists()


def test_an_unreadable_input_stops_a_job_that_is_valid_without_it(portal):
    response = portal.post("submit", TYPED | {"field-env": "A=1\nA=2"})

    assert "Has A twice" in text_of(response)
    assert not Job.objects.exists()


def test_a_required_field_is_an_error_only_on_submitting(portal):
    typed = {"form": "pytorch", "field-name": "train"}

    assert "Still needed: image, command." in text_of(check(portal, typed))
    assert "Not submitted: 2 errors" in text_of(portal.post("submit", typed))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("form: pytorch\nname: a\nimage: b\ncommand: c\nworkers: none\n", 5),
        ("form: pytorch\nname: a\n\timage: b\n", 3),
        (f"{json.dumps(DOCUMENT)}\n{json.dumps(DOCUMENT | {'name': 'b', 'gpus': -1})}\n", 2),
    ],
)
def test_an_error_in_text_has_its_line(portal, text, line):
    assert [error.line for error in check_text(portal.person.access, text).errors] == [line]
    assert str(line) in Html(check(portal, {"text": text})).values("data-line")


def test_a_fault_behind_an_alias_is_reported_once(portal):
    text = all_examples()["training"].text.replace("memory: 1Gi", "memory: 1GB")

    (error,) = check_text(portal.person.access, text).errors

    assert "1GB" in text.splitlines()[error.line - 1]


def test_a_check_tells_the_outcome_and_stores_nothing(portal, tenant):
    tenant.placements.update(quota={"nvidia.com/gpu": "4"})
    tenant.approval_rules.create(name="large", gpus_above=3)
    portal.person.submit(gpu_job("first", 3))

    def outcome(gpus):
        return text_of(check(portal, TYPED | {"field-gpus": gpus}))

    assert "launched at once" in outcome(1)
    assert "Objects to be made 1 Service, 1 Pod" in outcome(1)
    assert "It will not start at once. Waiting for quota" in outcome(2)
    assert 'It will need approval. The rule "large"' in outcome(4)
    assert "whole quota is 4" in outcome(5)
    assert Job.objects.count() == 1


def test_a_name_in_use_is_shown_at_the_name(portal):
    portal.person.submit(pytorch_job("train"))

    errors = [note for note in check(portal, TYPED).context["notes"] if note.level == "error"]

    assert [(note.input, note.remark.finding.code) for note in errors] == [("name", "name_in_use")]


def test_the_same_page_sent_twice_makes_one_job_and_a_changed_one_another(portal):
    sent = TYPED | {"page_key": "a"}

    first, second = (portal.post("submit", sent).context["job"] for _ in range(2))
    third = portal.post("submit", sent | {"field-name": "other"}).context["job"]

    assert first == second != third
    assert Job.objects.count() == 2


def test_a_file_of_several_jobs_submits_them_all(portal):
    text = yaml.safe_dump_all([pytorch_job("a"), pytorch_job("b")])

    assert "Submitted 2 jobs." in text_of(portal.post("submit", {"text": text}))
    assert Job.objects.count() == 2


def test_a_refusal_that_is_not_about_the_text_keeps_the_text(portal, settings):
    settings.MAX_WAITING_JOBS = 1
    portal.person.submit(pytorch_job("first"))

    shown = text_of(portal.post("submit", {"text": yaml.safe_dump(DOCUMENT)}))

    assert "A tenant may have 1 job waiting" in shown
    assert "name: train" in shown


def test_a_short_form_can_be_carried_on_as_yaml(portal):
    draft = portal.post("submit", TYPED | {"intent": "yaml"}).context["draft"]

    assert (draft.form, yaml.safe_load(draft.text)) == (None, DOCUMENT)
    assert not Job.objects.exists()


def test_another_tenants_job_cannot_be_cloned(portal, outsider):
    assert portal.get(f"submit?clone={outsider.submit(pytorch_job())['id']}").status_code == 404
