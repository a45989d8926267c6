"""Real all-reduces over ssh, through the API, in an image that merely has OpenSSH installed."""

from pathlib import Path

import pytest
import yaml

from sandbox.waiting import wait_for

SUMMED = "4 ranks on 2 hosts sum to 10"
MPIRUN = ["mpirun", "--allow-run-as-root", "--bind-to", "none"]
CRASH = (
    "from mpi4py import MPI\nif MPI.COMM_WORLD.rank == 3: MPI.COMM_WORLD.Abort(7)\nMPI.COMM_WORLD.Barrier()"
)
PATIENCE = 400


def example(name):
    return list(yaml.safe_load_all(Path(f"examples/{name}.yaml").read_text()))


def pod(job, role):
    return job["spec"]["mpiReplicaSpecs"][role]["template"]["spec"]


def crashing():
    job, code = example("mpi")
    code["data"]["allreduce.py"] = CRASH
    return [job, code]


def legacy_crashing():
    [job] = example("mpi-legacy")
    job["spec"]["template"]["spec"]["containers"][0]["args"] = [CRASH]
    return [job]


def with_own_sshd():
    job, code = example("mpi")
    pod(job, "Worker")["containers"][0]["command"] = ["/usr/sbin/sshd", "-De"]
    # This makes the Secret's key readable by a group, which ssh refuses.
    pod(job, "Launcher")["securityContext"] = {"fsGroup": 2000}
    return [job, code]


def like_upstreams_image():
    """Its user, its port and its way of starting sshd, with a ConfigMap for the files that it has."""
    job, code = example("mpi")
    job["spec"]["sshAuthMountPath"] = "/home/mpiuser/.ssh"
    code["data"]["sshd"] = "Port 2222\nStrictModes no\nPidFile none\nHostKey /home/mpiuser/.ssh/id_rsa\n"
    code["data"]["ssh"] = "Port 2222\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n"
    for role in ("Launcher", "Worker"):
        pod(job, role)["volumes"] = [{"name": "code", "configMap": {"name": "code"}}]
        pod(job, role)["containers"][0] |= {
            "securityContext": {"runAsUser": 1000},
            "volumeMounts": [
                {"name": "code", "mountPath": "/code"},
                {"name": "code", "mountPath": "/etc/ssh/ssh_config", "subPath": "ssh"},
            ],
        }
    pod(job, "Worker")["containers"][0] |= {
        "command": ["/usr/sbin/sshd"],
        "args": ["-De", "-f", "/code/sshd"],
    }
    return [job, code]


def locked_down():
    """An old manifest, whose worker keeps itself alive, under the strictest pod security settings."""
    job, code = example("mpi")
    job["apiVersion"] = "kubeflow.org/v1"
    for role in ("Launcher", "Worker"):
        pod(job, role)["volumes"] = [*pod(job, role).get("volumes", ()), {"name": "tmp", "emptyDir": {}}]
        container = pod(job, role)["containers"][0]
        container.setdefault("volumeMounts", []).append({"name": "tmp", "mountPath": "/tmp"})
        container["securityContext"] = {
            "runAsUser": 1000,
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }
    pod(job, "Worker")["terminationGracePeriodSeconds"] = 1
    pod(job, "Worker")["containers"][0] |= {
        "command": ["sleep", "infinity"],
        "workingDir": "/code",
        "env": [{"name": "NOTE", "value": 'it\'s "two"\nlines'}],
    }
    script = 'echo "$NOTE"; exec python3 allreduce.py'
    pod(job, "Launcher")["containers"][0] |= {"command": [*MPIRUN, "sh", "-c", script], "workingDir": "/code"}
    return [job, code]


def launcher_as_worker():
    job, code = example("mpi")
    job["spec"]["runLauncherAsWorker"] = True
    job["spec"]["mpiReplicaSpecs"]["Worker"]["replicas"] = 1
    pod(job, "Launcher")["volumes"] = pod(job, "Worker")["volumes"]
    pod(job, "Launcher")["containers"][0]["volumeMounts"] = [{"name": "code", "mountPath": "/code"}]
    return [job, code]


def short_form(name, image, command):
    return [{"form": "mpi", "name": name, "image": image, "workers": 2, "slots": 2, "command": command}]


@pytest.fixture(scope="module")
def jobs(module_team, ml_image):
    documents = {
        "v2beta1": example("mpi"),
        "legacy": example("mpi-legacy"),
        "own-sshd": with_own_sshd(),
        "upstream": like_upstreams_image(),
        "locked-down": locked_down(),
        "launcher-works": launcher_as_worker(),
        "v2beta1-crash": crashing(),
        "legacy-crash": legacy_crashing(),
        "form": short_form("form", ml_image, "mpirun --bind-to none hostname"),
        "no-sshd": short_form("no-sshd", "sandbox.local/busybox:1", "mpirun hostname"),
        "endless": short_form("endless", ml_image, "mpirun --bind-to none sh -c 'echo up; sleep 3600'"),
    }
    return {name: module_team.submit(yaml.safe_dump_all(each)) for name, each in documents.items()}


@pytest.mark.parametrize(
    "name", ["v2beta1", "legacy", "own-sshd", "upstream", "locked-down", "launcher-works"]
)
def test_all_reduce_succeeds_and_the_workers_stop(module_team, jobs, name):
    module_team.until(jobs[name], timeout=PATIENCE, state="succeeded")

    assert SUMMED in module_team.log(jobs[name])
    phases = [each["status"]["phase"] for each in module_team.cluster_pods(jobs[name]).values()]
    assert "Running" not in phases


def test_legacy_units_are_the_workers_alone(jobs):
    assert jobs["legacy"]["resources"]["nvidia.com/gpu"] == "4"
    assert [warning["code"] for warning in jobs["legacy"]["warnings"]] == ["needs_sshd"]


def test_ranks_get_the_workers_environment(module_team, jobs):
    module_team.until(jobs["locked-down"], timeout=PATIENCE, state="succeeded")

    assert module_team.log(jobs["locked-down"]).count('it\'s "two"\nlines') == 4


def test_short_form_fills_every_slot(module_team, jobs):
    module_team.until(jobs["form"], timeout=PATIENCE, state="succeeded")

    assert sorted(module_team.log(jobs["form"]).split()) == ["form-worker-0"] * 2 + ["form-worker-1"] * 2


@pytest.mark.parametrize("name", ["v2beta1-crash", "legacy-crash"])
def test_a_rank_that_aborts_fails_the_job(module_team, jobs, name):
    job = module_team.until(jobs[name], timeout=PATIENCE, state="failed")

    assert "launcher" in job["message"]
    assert "MPI_ABORT was invoked on rank 3" in module_team.log(job)


def test_an_image_without_sshd_fails_and_says_so(module_team, jobs):
    job = module_team.until(jobs["no-sshd"], timeout=PATIENCE, state="failed")

    logs = [module_team.log(job, pod=f"no-sshd-worker-{index}") for index in range(2)]
    assert any("This image has no sshd" in log for log in logs)


def test_a_lost_worker_starts_a_new_attempt(module_team, jobs):
    job = module_team.until(jobs["endless"], timeout=PATIENCE, state="running")
    wait_for(lambda: module_team.log(job).count("up") == 4, PATIENCE, "the ranks to start")

    module_team.stack.kube.delete(f"/api/v1/namespaces/{module_team.namespace}/pods/endless-worker-1")

    module_team.until(job, timeout=PATIENCE, state="running", attempt=2)
