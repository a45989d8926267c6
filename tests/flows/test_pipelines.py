import random

import pytest
import yaml

from jobsvc.jobs.admission.admit import admit_jobs
from jobsvc.jobs.models import Job
from jobsvc.jobs.states import State
from jobsvc.specs.dependencies import Dependency, Neighbours
from tests.flows.helpers import end, errors_of, latest, step
from tests.manifests import batch_job, pytorch_job
from tests.portal.visitor import Visitor, text_of
from tests.sweeps.playing import Playing

THREE_STEPS = [step("evaluate", "train"), step("prepare"), step("train", "prepare")]


def submit(person, *documents):
    response = person.post("jobs/bulk", list(documents))
    assert response.status_code == 201, response.content
    admit_jobs(person.access.tenant.id)
    return response.json()["results"]


def standing(name):
    return latest(name).state, latest(name).reason


def test_the_jobs_of_a_file_name_each_other_in_any_order(owner):
    evaluate, prepare, train = submit(owner, *THREE_STEPS)

    assert (evaluate["depends_on"], train["depends_on"]) == ([train["id"]], [prepare["id"]])
    assert latest("train").message == "Waiting for prepare to succeed."
    end("prepare")
    assert [standing("train"), standing("evaluate")] == [("starting", "admitted"), ("queued", "dependency")]


def test_a_name_means_a_job_of_the_file_and_otherwise_the_newest_stored_one(owner, outsider):
    submit(owner, step("prepare"))
    end("prepare")
    (newest,) = submit(owner, step("prepare"))
    end("prepare")
    submit(outsider, step("prepare"))

    assert submit(owner, step("a", "prepare"))[0]["depends_on"] == [newest["id"]]
    again, b = submit(owner, step("prepare", "prepare"), step("b", "prepare"))
    assert (again["depends_on"], b["depends_on"]) == ([newest["id"]], [again["id"]])


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        ("succeeded", ["admitted", "not_needed", "admitted", "not_needed"]),
        ("failed", ["dependency_failed", "admitted", "admitted", "dependency"]),
        ("cancelled", ["dependency_failed", "not_needed", "admitted", "not_needed"]),
    ],
)
def test_a_job_waits_for_success_for_failure_or_for_any_end(owner, outcome, expected):
    later = [
        step("good", "a:succeeded"),
        step("bad", "a:failed"),
        step("any", "a:ended"),
        step("next", "bad"),
    ]
    submit(owner, step("a"), *later)

    end("a", outcome)

    assert [latest(each["name"]).reason for each in later] == expected


def test_a_failure_passes_down_a_chain_by_name_and_starts_the_job_that_waits_for_one(owner):
    submit(owner, *THREE_STEPS, step("alarm", "evaluate:failed"))

    end("prepare", "failed")

    assert latest("evaluate").message == "This job needed train to succeed, but it failed."
    assert standing("alarm") == ("starting", "admitted")


@pytest.mark.parametrize(
    ("documents", "field", "code", "words"),
    [
        (
            [step("x"), step("a", "b"), step("b", "c"), step("c", "a:ended")],
            "[1]",
            "dependency_cycle",
            "a -> b -> c -> a",
        ),
        ([step("a", "a")], "[0]", "dependency_cycle", "a -> a"),
        ([step("train"), step("b", "trian")], "[1]", "unknown_dependency", "did you mean train?"),
        ([step("a"), step("b", "a:done")], "[1]", "invalid_value", ":succeeded, :failed or :ended"),
        ([step("a"), step("b", "a", "a:failed")], "[1]", "invalid_value", "two conditions"),
        ([step("b", "pod/a")], "[0]", "invalid_value", "a job's name or id"),
    ],
)
def test_a_pipeline_that_cannot_work_is_refused_whole(owner, documents, field, code, words):
    response = owner.post("jobs/bulk", documents)

    assert errors_of(response) == [(f"{field}.depends_on", code)]
    assert words in response.json()["detail"]
    assert not Job.objects.exists()


def test_a_cycle_is_found_exactly_when_there_is_one_and_its_path_is_real():
    for seed in range(300):
        draw = random.Random(seed)
        needs = {
            name: draw.sample([n for n in "abcdef" if n != name], draw.choice([0, 1, 1, 2]))
            for name in "abcdef"
        }
        done = set()
        for _ in needs:
            done |= {name for name in needs if done.issuperset(needs[name])}

        faults = Neighbours([step(name) for name in needs]).faults(
            [map(Dependency, each) for each in needs.values()]
        )

        assert len(faults) == (done != set(needs))
        for _, fault in faults:
            path = fault.message.split(": ")[1].split(";")[0].split(" -> ")
            assert path[0] == path[-1]
            assert all(path[i + 1] in needs[path[i]] for i in range(len(path) - 1))


def repair(person, name, **headers):
    return person.post(f"jobs/{latest(name).id}/resubmit-downstream", **headers)


def test_a_repair_runs_the_failed_step_and_its_owners_later_ones_again(owner, teammate):
    submit(owner, *THREE_STEPS)
    submit(teammate, step("theirs", "train"))
    end("prepare")
    end("train", "failed")
    path = f"jobs/{latest('train').id}/resubmit-downstream"

    train, evaluate = owner.post(path, **{"Idempotency-Key": "k"}).json()["results"]

    assert (train["depends_on"], evaluate["depends_on"]) == ([str(latest("prepare").id)], [train["id"]])
    assert owner.post(path, **{"Idempotency-Key": "k"}).json()["results"][1]["id"] == evaluate["id"]
    end("train")
    assert standing("evaluate") == ("starting", "admitted")
    assert Job.objects.count() == 6


def test_a_pipeline_of_ids_generated_names_and_config_maps_can_be_repaired_twice(owner):
    def with_files(job, text):
        job["spec"]["template"]["spec"]["volumes"] = [{"name": "v", "configMap": {"name": "files"}}]
        files = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "files"}, "data": {"a": text}}
        return job, files

    first, files = with_files(batch_job() | {"metadata": {"generateName": "first-"}}, "one")
    first, second = submit(
        owner, first, files, pytorch_job("second", annotations={"jobsvc/depends-on": "first-"})
    )
    third = batch_job() | {"metadata": {"name": "third", "annotations": {"jobsvc/depends-on": second["id"]}}}
    submit(owner, *with_files(third, "three"))

    for _ in range(2):
        end(first["name"], "failed")
        jobs = repair(owner, first["name"]).json()["results"]
        assert [job["depends_on"] for job in jobs] == [[], [jobs[0]["id"]], [jobs[1]["id"]]]
    assert [list(yaml.safe_load_all(jobs[n]["submitted"]))[1]["data"]["a"] for n in (0, 2)] == [
        "one",
        "three",
    ]


def test_a_repair_waits_until_the_later_jobs_have_ended(owner):
    submit(owner, step("a"), step("tidy", "a:ended"))
    end("a", "failed")

    response = repair(owner, "a")

    assert (response.status_code, Job.objects.count()) == (409, 2)
    assert "tidy, which comes after a, is starting" in response.json()["detail"]


def test_the_route_and_the_page_show_what_comes_before_and_after_and_the_page_repairs(owner):
    submit(owner, *THREE_STEPS, step("alarm", "train:failed"))
    end("prepare")
    end("train", "failed")
    end("alarm")
    path, visitor = f"jobs/{latest('train').id}", Visitor(owner)

    around = owner.get(f"{path}/pipeline").json()
    shown = {
        side: {(each["name"], each["state"], each["condition"]) for each in around[side]} for side in around
    }

    assert shown == {
        "before": {("prepare", "succeeded", "succeeded")},
        "after": {("evaluate", "failed", "succeeded"), ("alarm", "succeeded", "failed")},
    }
    assert "alarm Succeeded if this one fails" in text_of(visitor.get(path))
    assert "Submitted train and 2 later jobs." in text_of(visitor.post(f"{path}/resubmit-downstream"))


def test_a_job_waits_for_a_sweep(owner):
    sweep = Playing(owner, parameters={"LR": [1, 2]})
    report, _ = submit(owner, step("report", "sweep/lr:ended"), step("ship", "sweep/lr"))
    sweep.end(0, 1.0)
    admit_jobs(owner.access.tenant.id)
    assert latest("report").message == "Waiting for sweep lr to end."
    assert "sweep lr Running" in text_of(Visitor(owner).get(f"jobs/{report['id']}"))

    sweep.end(1, state=State.FAILED)
    admit_jobs(owner.access.tenant.id)

    assert standing("report") == ("starting", "admitted")
    assert latest("ship").message == "This job needed sweep lr to succeed, but it failed."
