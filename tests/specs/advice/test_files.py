import pytest

from tests.specs import builders
from tests.specs.advice.jobs import (
    COMMAND,
    LEAD,
    MAIN,
    POD,
    assert_warns,
    batch,
    launcher,
    mounted,
    pytorch,
    runs,
    script,
    warnings_of,
    with_files,
)
from tests.specs.mpi import builders as mpi

SH, PY = {"run_sh": "#!/bin/sh\nls\n"}, {"train_py": "pass"}
MODE, MOUNT = f"{POD}.volumes[0].configMap.defaultMode", f"{MAIN}.volumeMounts[0]"
EMPTY, CLAIM = {"emptyDir": {}}, {"persistentVolumeClaim": {"claimName": "data"}}
FETCH = {
    f"{POD}.initContainers": [
        {"name": "fetch", "image": "git:1", "volumeMounts": [{"name": "v", "mountPath": "/code"}]}
    ]
}
USER, LOCKED = (
    {f"{POD}.securityContext.runAsUser": 1000},
    {f"{MAIN}.securityContext.readOnlyRootFilesystem": True},
)
CODE, CODE_MOUNT = {"name": "code", **CLAIM}, {"name": "code", "mountPath": "/code"}
ON_LAUNCHER = {f"{mpi.LAUNCHER}.template.spec.volumes": [CODE], f"{mpi.MPIRUN}.volumeMounts": [CODE_MOUNT]}
ON_WORKERS = {f"{mpi.WORKER}.template.spec.volumes[1]": CODE, f"{mpi.SSHD}.volumeMounts[1]": CODE_MOUNT}
ON_MASTER = {f"{builders.MASTER}.template.spec.volumes[1]": CODE, f"{LEAD}.volumeMounts[1]": CODE_MOUNT}
GPU = {f"{MAIN}.resources.limits": {"cpu": 1, "memory": "1Gi", "nvidia.com/gpu": 1}}


def mode(number):
    return mounted() | {MODE: number}


WARNED = {
    "not-executable": (with_files(runs("/code/run.sh", mounted()), **SH), MODE, "not_executable"),
    "not-executable-unseen": (script("cd /code && ./run.sh", mounted()), MODE, "not_executable"),
    "no-first-line": (with_files(runs("/code/run.sh", mode(0o755)), run_sh="ls"), COMMAND, "not_executable"),
    "windows": (
        with_files(runs("/code/a.py", mode(0o755)), a_py="#!/bin/python\r\n"),
        COMMAND,
        "line_endings",
    ),
    "chmod": (script("chmod +x /code/run.sh; sh /code/run.sh", mounted()), MOUNT, "read_only"),
    "decimal-mode": (batch(mode(400)), MODE, "file_mode"),
    "roots-alone": (batch(mode(0o600), USER), MODE, "file_mode"),
    "open-key": (
        batch(mounted("/root/.ssh", {"secret": {"secretName": "a"}})),
        f"{POD}.volumes[0].secret.defaultMode",
        "file_mode",
    ),
    "other-name": (with_files(runs("python /code/main.py", mounted()), **PY), COMMAND, "missing_file"),
    "other-folder": (with_files(runs("python /app/train.py", mounted()), **PY), COMMAND, "missing_file"),
    "other-working-folder": (
        with_files(runs("python train.py", mounted(), {f"{MAIN}.workingDir": "/app"}), **PY),
        COMMAND,
        "missing_file",
    ),
    "folder-for-a-file": (
        with_files(runs("python /a/train.py", mounted("/a/train.py")), **PY),
        f"{MOUNT}.mountPath",
        "missing_file",
    ),
    "no-such-part": (
        with_files(batch(mounted("/a.py", subPath="a.py")), **PY),
        f"{MOUNT}.subPath",
        "missing_file",
    ),
    "hidden-code": (runs("python /code/a.py", mounted(source=EMPTY)), f"{MOUNT}.mountPath", "hidden_files"),
    "hidden-system": (batch(mounted("/usr/bin")), f"{MOUNT}.mountPath", "hidden_files"),
    "read-only-output": (
        runs("python a.py --output_dir /code/out", mounted(source=CLAIM, readOnly=True)),
        MOUNT,
        "read_only",
    ),
    "redirected": (script("python a.py > /code/log", mounted()), MOUNT, "read_only"),
    "no-tmp": (runs("torchrun a.py", LOCKED), f"{MAIN}.securityContext.readOnlyRootFilesystem", "read_only"),
    "only-in-init": (
        runs("python /code/a.py", {f"{POD}.volumes": [{"name": "v", **EMPTY}]}, FETCH),
        f"{MAIN}.volumeMounts",
        "missing_mount",
    ),
    "only-on-launcher": (
        launcher("mpirun python /code/a.py", ON_LAUNCHER),
        f"{mpi.SSHD}.volumeMounts",
        "missing_mount",
    ),
    "data-only-on-launcher": (
        launcher("mpirun python a.py --data=/code/d", ON_LAUNCHER),
        f"{mpi.SSHD}.volumeMounts",
        "missing_mount",
    ),
    "only-on-master": (
        pytorch("torchrun /code/a.py", ON_MASTER),
        f"{builders.MAIN}.volumeMounts",
        "missing_mount",
    ),
    "loader-without-shm": (runs("python a.py --num_workers 8"), f"{MAIN}.volumeMounts", "shared_memory"),
    "training-without-shm": (runs("python train.py", GPU), f"{MAIN}.volumeMounts", "shared_memory"),
}

GOOD = {
    "executable": with_files(runs("/code/run.sh", mode(0o555)), **SH),
    "executable-item": with_files(
        runs(
            "/code/bin/go",
            mounted(),
            {f"{POD}.volumes[0].configMap.items": [{"key": "run.sh", "path": "bin/go", "mode": 0o755}]},
        ),
        **SH,
    ),
    "interpreted": with_files(runs("sh /code/run.sh", mounted()), **SH),
    "one-file": with_files(runs("python /a/train.py", mounted("/a/train.py", subPath="train.py")), **PY),
    "copied-first": with_files(script("cp /code/* /app && python /app/train.py", mounted()), **PY),
    "images-working-folder": with_files(runs("python train.py", mounted()), **PY),
    "own-code": with_files(
        runs("python /workspace/train.py", mounted(), {"metadata.annotations": {"jobsvc/code": "a" * 64}}),
        **PY,
    ),
    "fetched": runs("python /code/a.py", mounted(source=EMPTY), FETCH),
    "cloned": script("git clone a /code && python /code/a.py", mounted(source=EMPTY)),
    "group-may-read": batch(mode(0o400), USER, {f"{POD}.securityContext.fsGroup": 1}),
    "read-only-input": runs("python a.py --data /code/in", mounted(source=CLAIM, readOnly=True)),
    "own-tmp": runs("torchrun a.py", LOCKED, mounted("/tmp", EMPTY)),
    "on-both": launcher("mpirun python /code/a.py", ON_LAUNCHER | ON_WORKERS),
    "only-on-workers": launcher("mpirun python /code/a.py", ON_WORKERS),
    "launchers-own-log": launcher("mpirun --output-filename /code/log python a.py", ON_LAUNCHER),
    "gpu-check": runs("nvidia-smi", GPU),
    "inference": runs("python predict.py", GPU),
    "no-loader-workers": runs("python train.py", GPU, {f"{MAIN}.image": "tensorflow/tensorflow:2"}),
    "gloo": runs("torchrun --nproc_per_node=2 a.py"),
}


@pytest.mark.parametrize(("job", "field", "code"), WARNED.values(), ids=WARNED)
def test_one_mistake_draws_one_warning(job, field, code):
    assert_warns(job, field, code)


@pytest.mark.parametrize("job", GOOD.values(), ids=GOOD)
def test_no_false_alarm(job):
    assert warnings_of(job) == []
