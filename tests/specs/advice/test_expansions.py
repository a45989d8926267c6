import pytest

from tests.specs import builders
from tests.specs.advice.jobs import (
    COMMAND,
    ENV,
    MAIN,
    PAIR,
    SCRIPT,
    VALUE,
    assert_warns,
    batch,
    env,
    launcher,
    mounted,
    pytorch,
    runs,
    script,
    warnings_of,
)
from tests.specs.builders import GONE, check
from tests.specs.mpi import builders as mpi

CLAIM = {"persistentVolumeClaim": {"claimName": "data"}}

WARNED = {
    "own-path": (batch(env(PATH="/opt/bin:$PATH")), VALUE, "not_expanded"),
    "own-path-in-braces": (batch(env(LD_LIBRARY_PATH="/a:${LD_LIBRARY_PATH}")), VALUE, "not_expanded"),
    "own-path-as-reference": (batch(env(PYTHONPATH="/a:$(PYTHONPATH)")), VALUE, "not_expanded"),
    "path-replaced": (batch(env(PATH="/opt/bin")), VALUE, "replaces_path"),
    "home": (batch(env(HF_HOME="$HOME/.cache")), VALUE, "not_expanded"),
    "tilde": (batch(env(PYTHONPATH="~/lib")), VALUE, "not_expanded"),
    "earlier-variable": (batch(env(ROOT="/a", OUT="${ROOT}/b")), f"{ENV}[1].value", "not_expanded"),
    "later-variable": (batch(env(OUT="$(ROOT)/b", ROOT="/a")), VALUE, "not_expanded"),
    "substitution": (batch(env(RUN="run-$(date +%s)")), VALUE, "not_expanded"),
    "arithmetic": (batch(env(N="$((2 * (1 + 3)))")), VALUE, "not_expanded"),
    "template-variable": (batch(env(BUCKET="s3://${BUCKET_NAME}/a")), VALUE, "placeholder"),
    "blank": (batch(env(BUCKET="<your-bucket>")), VALUE, "placeholder"),
    "blank-argument": (runs("python a.py --data=<path-to-data>"), f"{COMMAND}[2]", "placeholder"),
    "blank-in-script": (script("python a.py --bucket <YOUR_BUCKET> --lr 1"), SCRIPT, "placeholder"),
    "blank-image": (batch({f"{MAIN}.image": "your-registry/train:1"}), f"{MAIN}.image", "placeholder"),
    "unknown-reference": (runs("python a.py --rank=$(RANK)"), f"{COMMAND}[2]", "not_expanded"),
    "images-variable": (script("echo $(HOSTNAME)"), SCRIPT, "not_expanded"),
    "process-id": (script("python a.py > /tmp/log.$$"), SCRIPT, "not_expanded"),
    "command-in-argument": (runs("python a.py --jobs $(nproc)"), f"{COMMAND}[3]", "needs_shell"),
    "option-for-the-entrypoint": (
        batch({COMMAND: GONE, f"{MAIN}.args": ["--in=${BUCKET}"]}),
        f"{MAIN}.args[0]",
        "needs_shell",
    ),
    "star": (runs("cp /a/* /b"), f"{COMMAND}[1]", "needs_shell"),
    "quotes": (runs('python a.py --name="first"'), f"{COMMAND}[2]", "needs_shell"),
    "assignment": (runs("A=1 python a.py"), f"{COMMAND}[0]", "needs_shell"),
    "built-in": (runs("cd /a"), f"{COMMAND}[0]", "needs_shell"),
    "variable-for-mpirun": (
        launcher("mpirun -x A=$HOME python a.py"),
        f"{mpi.MPIRUN}.command[2]",
        "needs_shell",
    ),
    "working-folder": (batch({f"{MAIN}.workingDir": "$HOME/a"}), f"{MAIN}.workingDir", "not_expanded"),
    "sub-path": (
        batch(mounted(source=CLAIM, subPath="$(POD)")),
        f"{MAIN}.volumeMounts[0].subPath",
        "not_expanded",
    ),
    "sub-path-variable": (
        batch(mounted(source=CLAIM, subPathExpr="$(POD)")),
        f"{MAIN}.volumeMounts[0].subPathExpr",
        "never_starts",
    ),
    "other-platforms-rank": (
        pytorch("torchrun --node_rank=$NODE_RANK a.py"),
        f"{builders.MAIN}.command",
        "unset_variable",
    ),
}

GOOD = {
    "earlier-reference": batch(env(ROOT="/a", OUT="$(ROOT)/b")),
    "escaped": batch(env(A="$$(B)", PRICE="5$", PS1="$PWD> ", PASS="a $BC")),
    "whole-path": batch(env(PATH="/opt/bin:/usr/bin:/bin")),
    "from-a-secret": batch(env(A="$(B)"), {f"{MAIN}.envFrom": [{"secretRef": {"name": "s"}}]}),
    "handed-to-a-shell": script("python a.py $(FLAGS)", env(FLAGS="--host $HOSTNAME")),
    "evaluated": script('eval "python a.py $FLAGS"', env(FLAGS="--host $HOSTNAME")),
    "index": runs("python a.py $(JOB_COMPLETION_INDEX)", PAIR),
    "kinds-variable": pytorch("torchrun --node_rank=$(RANK) --master_addr $MASTER_ADDR a.py"),
    "set-in-the-script": pytorch("export NODE_RANK=$RANK; torchrun --node_rank=$NODE_RANK a.py"),
    "sourced": pytorch("source /env.sh; torchrun --node_rank=$NODE_RANK a.py"),
    "shell-substitution": script("python a.py $(nproc) $$(date) $$$$"),
    "models-tokens": runs("python a.py --eos_token <end_of_text_id> <pad> <extra_id_0>"),
    "json": runs('python a.py --set={"a":{"b":1}} --files=*.txt'),
}


@pytest.mark.parametrize(("job", "field", "code"), WARNED.values(), ids=WARNED)
def test_one_mistake_draws_one_warning(job, field, code):
    assert_warns(job, field, code)


@pytest.mark.parametrize("job", GOOD.values(), ids=GOOD)
def test_no_false_alarm(job):
    assert warnings_of(job) == []


@pytest.mark.parametrize(
    ("field", "value"),
    [
        (f"{MAIN}.image", "${REGISTRY}/train:${TAG}"),
        (f"{MAIN}.image", "<your image>"),
        (f"{MAIN}.resources.limits.memory", "$MEMORY"),
        ("spec.parallelism", "${NUM_NODES}"),
        ("metadata.name", "{{ .Release.Name }}"),
    ],
)
def test_a_refused_placeholder_is_named_as_one(field, value):
    (error,) = check(batch({field: value})).errors
    assert str(error.path) == field
    assert "never filled in" in error.message
