import json

import pytest
import yaml

from jobsvc.specs.findings import InvalidJobError
from jobsvc.specs.kinds import kind_names, kind_of
from jobsvc.specs.pipeline import check_job
from jobsvc.specs.pods import containers_of
from jobsvc.specs.points_csv import read_points_csv
from jobsvc.specs.submissions import read_submissions
from jobsvc.specs.sweeps import parse_grid, read_points, trial_job, with_metric
from jobsvc.specs.target import Target
from sandbox import REPOSITORY
from tests.manifests import pytorch_job

POINTS = {
    "a grid": (
        {"parameters": {"B": [1, 2], "A": ["x", True]}},
        {0: {"B": 1, "A": "x"}, 1: {"B": 1, "A": True}, 2: {"B": 2, "A": "x"}, 3: {"B": 2, "A": True}},
    ),
    "a list": ({"points": [{"A": 1}, {"A": 1}]}, {0: {"A": 1}, 1: {"A": 1}}),
    "indexes": ({"indexes": "7, 1-5:2,3"}, {n: {"INDEX": n} for n in (1, 3, 5, 7)}),
}
REFUSED = {
    "nothing": ({}, "parameters: is required"),
    "two ways": ({"points": [{"A": 1}], "indexes": "1"}, "indexes: cannot be given together with points"),
    "a name for no shell": ({"parameters": {"learning-rate": [1]}}, '"learning-rate" becomes a variable'),
    "our name": ({"parameters": {"JOBSVC_TRIAL": [1]}}, "is set by the service"),
    "one value": ({"parameters": {"LR": 0.1}}, "parameters.LR: must be a list of values, not 0.1"),
    "a nested value": ({"parameters": {"LR": [1, [2]]}}, "parameters.LR[1]: must be text, a number"),
    "a huge grid": ({"parameters": {f"P{n}": [*range(100)] for n in range(40)}}, "must make 1 to 10,000"),
    "a heavy grid": ({"parameters": {"A": ["x" * 4000], "B": [*range(9000)]}}, "at most 16 MiB"),
    "uneven points": ({"points": [{"A": 1}, {"B": 1}]}, "points[1]: must have the same names"),
    "no points": ({"points": []}, "not 0"),
    "a backward range": ({"indexes": "9-1"}, "indexes: must be text with ranges"),
    "a step of 0": ({"indexes": "1-9:0"}, "indexes: must be text with ranges"),
    "a count": ({"indexes": 100}, "indexes: must be text with ranges"),
    "a huge range": ({"indexes": "0-999999999"}, "not 1,000,000,000"),
}
SAVED = {
    "plain": "LR,OPT\n0.1,adam\n1e-3,sgd\n",
    "by Excel": "\ufeffLR,OPT\r\n0.1,adam\r\n1e-3,sgd\r\n,\r\n",
    "with semicolons": "sep=;\nLR;OPT;\n0.1;adam;\n\n1e-3;sgd;",
    "pasted": "LR\tOPT\r0.1\tadam\r1e-3\tsgd",
    "typed": '\nLR , OPT\n 0.1, "adam"\n1e-3 ,sgd\xa0\n',
}
BAD_FILES = {
    "empty": ("", "line 1 is empty"),
    "no rows": ("LR\n", "line 1 is the only line"),
    "no header": ("0.1,adam\n0.2,sgd", "line 1 must hold the parameters' names"),
    "a title": ("Sweep\nLR,OPT\n0.1,adam", "line 2 must have 1 values"),
    "pandas' index": (",LR\n0,0.1", "line 1 must hold the parameters' names"),
    "a name twice": ("LR,LR\n1,2", "names LR twice"),
    "decimal commas": ("LR;OPT\n0,1;adam", 'line 2 has "0,1" for LR'),
    "decimal commas in one column": ("LR\n0,1", "line 2 must have 1 values"),
    "thousands": ('N\n"10,000"', 'line 2 has "10,000" for N'),
    "a hole": ("LR,OPT\n0.1,\n", "line 2 has no value for OPT"),
    "a dash for nothing": ("LR\n-\n1", "line 2 has no value for LR"),
    "full-width digits": ("N\n\uff11\uff12", "looks like a spreadsheet's format"),
    "two files in one": ("LR\n1\nLR\n2", "line 3 repeats the names"),
    "an open quote": ('LR\n"1\n2\n', "is not CSV"),
    "too many": ("LR\n" + "1\n" * 10_001, "more than 10,000 rows"),
}
EXAMPLES = {path.name: path.read_text() for path in sorted((REPOSITORY / "examples").glob("*.yaml"))}


@pytest.mark.parametrize(("request_", "points"), POINTS.values(), ids=POINTS)
def test_points(request_, points):
    assert read_points(request_).by_number == points


@pytest.mark.parametrize(("request_", "message"), REFUSED.values(), ids=REFUSED)
def test_points_that_are_refused(request_, message):
    with pytest.raises(InvalidJobError) as refusal:
        read_points(request_)
    assert message in str(refusal.value)


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_csv_file_as_people_save_it(text):
    assert read_points_csv(text) == [{"LR": "0.1", "OPT": "adam"}, {"LR": "1e-3", "OPT": "sgd"}]


@pytest.mark.parametrize(("text", "message"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_csv_file_that_would_be_misread(text, message):
    with pytest.raises(InvalidJobError) as refusal:
        read_points_csv(text)
    assert message in str(refusal.value)


def test_a_grid_as_it_is_typed():
    assert parse_grid(["LR=0.1, 0.01", 'SIZES="1,2",a=b']) == {"LR": ["0.1", "0.01"], "SIZES": ["1,2", "a=b"]}
    for lines in (["LR"], ["LR=1,,2"], ["LR=1", "LR=2"], ['LR="1']):
        with pytest.raises(ValueError, match="LR"):
            parse_grid(lines)


def checked_trial(job, companions=(), **point):
    text = json.dumps([trial_job(with_metric(job, "loss"), "lr", 7, point), *companions])
    checked = check_job(read_submissions(text)[0], Target())
    assert checked.errors == []
    return checked


def test_every_container_of_every_kind_gets_the_parameters():
    kinds = set()
    for text in EXAMPLES.values():
        job, *others = read_submissions(text)
        if others or job.document.get("kind") == "CronJob":
            continue
        companions = [each for each in yaml.safe_load_all(text) if each != job.document]
        checked = checked_trial(job.document, companions, LR=0.1, WARM=True)
        kinds.add(checked.kind)
        assert checked.plan.name == "lr-7"
        assert "loss" in checked.plan.metadata["annotations"]["jobsvc/metrics"]
        for role in checked.plan.roles:
            for container in containers_of(role.template["spec"]):
                env = {entry["name"]: entry.get("value") for entry in container["env"]}
                assert {"LR": "0.1", "WARM": "true", "JOBSVC_TRIAL": "7"}.items() <= env.items()
    assert kinds == set(kind_names())


def test_a_parameter_replaces_the_jobs_own_value_and_stays_text():
    job = pytorch_job()
    own = [{"name": "LR", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]
    own.append({"name": "OUT", "value": "/out/$(NOTE)"})
    job["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]["containers"][0]["env"] = own

    manifest = checked_trial(job, LR=1, NOTE="$(HOME) $$").manifest

    (template,) = kind_of(manifest).templates(manifest)
    assert template.body["spec"]["containers"][0]["env"][2:] == [
        {"name": "NOTE", "value": "$$(HOME) $$$$"},
        {"name": "LR", "value": "1"},
        {"name": "OUT", "value": "/out/$(NOTE)"},
    ]
    assert check_job(read_submissions(json.dumps(manifest))[0], Target()).manifest == manifest
