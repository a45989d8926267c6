import random
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile

import pytest
import yaml

from jobsvc.client.cli.checking import check_file
from jobsvc.specs.cron import check_cron, check_time_zone, due_times
from jobsvc.specs.target import Target
from tests.flows.helpers import CRON_JOB, step


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


CASES = {
    "a zone": ("0 9 * * *", "Asia/Kolkata", "2027-01-01 00:00", ["2027-01-01 03:30"]),
    "never the moment itself": ("@hourly", "UTC", "2027-01-01 05:00", ["2027-01-01 06:00"]),
    "a skipped time": (
        "30 2 * * *",
        "Europe/Berlin",
        "2027-03-27 12:00",
        ["2027-03-28 01:00", "2027-03-29 00:30"],
    ),
    "a repeated time": (
        "30 2 * * *",
        "Europe/Berlin",
        "2027-10-30 12:00",
        ["2027-10-31 00:30", "2027-11-01 01:30"],
    ),
    "from within the repeated hour": (
        "30 2 * * *",
        "Europe/Berlin",
        "2027-10-31 01:10",
        ["2027-11-01 01:30"],
    ),
    "hourly through the repeated hour": (
        "30 * * * *",
        "Europe/Berlin",
        "2027-10-31 00:00",
        ["2027-10-31 00:30", "2027-10-31 01:30"],
    ),
    "either day, also with a step": (
        "0 0 */10 * mon",
        "UTC",
        "2027-01-01 12:00",
        ["2027-01-04 00:00", "2027-01-11 00:00", "2027-01-18 00:00", "2027-01-21 00:00"],
    ),
    "a question mark": ("0 0 ? * SUN", "UTC", "2027-01-01 12:00", ["2027-01-03 00:00"]),
    "a leap day": ("0 0 29 2 *", "UTC", "2027-01-01 00:00", ["2028-02-29 00:00"]),
}


@pytest.mark.parametrize(("cron", "zone", "after", "expected"), CASES.values(), ids=CASES)
def test_due_times(cron, zone, after, expected):
    assert list(islice(due_times(cron, zone, utc(after)), len(expected))) == list(map(utc, expected))


@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("America/New_York", "2027-03-14 07:00"),
        ("America/New_York", "2027-11-07 06:00"),
        ("Australia/Lord_Howe", "2027-04-03 15:00"),
        ("America/Santiago", "2027-09-05 04:00"),
    ],
)
def test_around_a_change_of_clocks_the_next_time_is_the_same_from_wherever_it_is_asked(zone, change):
    draw, start, end = random.Random(1), utc(change) - timedelta(days=2), utc(change) + timedelta(days=2)
    for cron in ("30 1 * * *", "30 2 * * *", "0 0 * * *", "15,45 0-3 * * *", "*/20 * * * *"):
        every = list(takewhile(lambda due: due < end, due_times(cron, zone, start)))
        for _ in range(100):
            moment = utc(change) + timedelta(seconds=draw.randint(-7200, 7200))
            assert next(due_times(cron, zone, moment)) == min(due for due in every if due > moment), (
                cron,
                moment,
            )


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("", "five fields"),
        ("0 0 0 * * *", "five fields"),
        ("61 * * * *", "bad minute"),
        ("*/0 * * * *", "bad minute"),
        ("0 0 30 2 *", "day"),
        ("@every 1h", "@daily"),
        ("CRON_TZ=UTC 0 0 * * *", "its own field"),
        ("\u00b2 * * * *", "ASCII"),
    ],
)
def test_an_expression_that_cannot_be_used_is_refused_with_the_cause(cron, words):
    with pytest.raises(ValueError, match=words):
        check_cron(cron)


def test_a_time_zone_must_be_a_known_name():
    with pytest.raises(ValueError, match="did you mean Europe/Berlin"):
        check_time_zone("europe/berlin")
    with pytest.raises(ValueError, match="must be a time zone"):
        check_time_zone("Europe")


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        (CRON_JOB, []),
        (CRON_JOB.replace("30 2 * * *", "30 25 * * *"), ["spec.schedule"]),
        (CRON_JOB.replace("OnFailure", "Always"), ["spec.jobTemplate.spec.template.spec.restartPolicy"]),
        (yaml.safe_dump_all([step("a", "b"), step("b", "a")]), ["depends_on"]),
    ],
)
def test_a_cron_job_and_a_cycle_are_judged_with_no_server(tmp_path, text, fields):
    (tmp_path / "file.yaml").write_text(text)

    results = check_file(str(tmp_path / "file.yaml"), Target())

    assert [str(error.path) for result in results for error in result.checked.errors] == fields
