"""What `jobsvc resubmit --unset` makes of a job."""

import pytest
import typer

from jobsvc.client.cli.resubmit import _unset
from jobsvc.specs.changes import with_changes

JOB = {"form": "pytorch", "env": {"LR": "1", "A.B": "2"}, "secret_env": ["wandb", "hf", "aws"], "retry": 2}


@pytest.mark.parametrize(
    ("names", "field", "left"),
    [
        (["env.LR"], "env", {"A.B": "2"}),
        (["env.LR", "env.A.B"], "env", {}),
        (["secret-env.hf", "secret_env.aws"], "secret_env", ["wandb"]),
        (["retry"], "retry", None),
        (["env", "env.LR"], "env", None),
        (["secret_env", "secret_env.hf"], "secret_env", None),
    ],
)
def test_a_field_a_key_or_an_item_is_left_out(names, field, left):
    _unset(changes := {}, names, JOB)

    assert with_changes(JOB, changes).get(field) == left


@pytest.mark.parametrize("given", [{"env": {"N": "1", "LR": "2"}}, {"secret_env": ["new"]}, {"retry": 0}])
def test_a_field_that_is_unset_and_given_has_only_what_is_given(given):
    _unset(changes := dict(given), list(given), JOB)

    assert with_changes(JOB, changes) == JOB | given


@pytest.mark.parametrize(
    ("job", "name", "message"),
    [
        (JOB, "env.Lr", "env has no 'Lr'"),
        (JOB, "secret_env.wandbb", "did you mean wandb"),
        (JOB, "retry.x", "retry has no 'x'"),
        (JOB, "colour", "not a field"),
        ({"kind": "Job"}, "env.LR", "sent as a manifest"),
    ],
)
def test_what_the_job_does_not_have_is_refused(job, name, message):
    with pytest.raises(typer.BadParameter, match=message):
        _unset({}, [name], job)
