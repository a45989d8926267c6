"""The chart as Helm renders it."""

import os
import runpy
import secrets
import sys
from unittest import mock

import pytest

from sandbox import REPOSITORY, SandboxError, chart, programs, service
from tests.deploy.charts import BUCKET, CLAIM, REQUIRED, containers, pod_specs
from tests.settings import STAND_INS
from workers.management.commands.release_pods import STOP_SECONDS


def settings_of(container):
    return {each["name"]: each["value"] for each in container["env"] if "value" in each}


def test_the_chart_runs_the_same_commands_as_the_sandbox():
    commands = dict(zip(("migrate", "bootstrap"), service.SETUP, strict=True)) | service.PROCESSES
    commands["release-pods"] = f"python manage.py release_pods --stop {chart.NAMESPACE}/jobsvc-worker"

    assert {name: each["command"] for name, each in containers(CLAIM).items()} == {
        name: service.arguments(command.removesuffix(" --bind {bind}"), bind="", state="/tmp")
        for name, command in commands.items()
    }


@pytest.mark.parametrize(("pod_ip", "bind"), [("10.1.2.3", "0.0.0.0:8000"), ("fd00::3", "[::]:8000")])
def test_the_web_server_listens_in_the_family_of_its_pods_address(pod_ip, bind):
    variables = containers(CLAIM)["web"]["env"]
    (name,) = [each["name"] for each in variables if "status.podIP" in str(each.get("valueFrom"))]

    with mock.patch.dict(os.environ, {name: pod_ip}):
        assert runpy.run_path(REPOSITORY / "jobsvc/gunicorn.py")["bind"] == bind


def test_a_process_gets_only_what_it_uses():
    specs = pod_specs(chart.render(*REQUIRED, CLAIM, "--set=secrets.clusters=kubeconfigs"))

    def having(text):
        return {name for name, spec in specs.items() if text in str(spec)}

    with_token = {name for name, spec in specs.items() if spec["automountServiceAccountToken"]}
    assert with_token == having("kubeconfigs") == {"web", "worker", "archiver", "watcher", "uninstall"}
    assert having("claimName") == {"web", "worker", "archiver"}
    assert having("jobsvc-admin") == {"setup"}


def test_an_uninstall_waits_for_a_worker_for_longer_than_its_grace_period():
    worker = pod_specs(chart.render(*REQUIRED, CLAIM))["worker"]
    assert worker["terminationGracePeriodSeconds"] < STOP_SECONDS


@pytest.mark.parametrize(
    ("stores", "generated", "needs_yours"),
    [
        ([], set(), True),
        (["redis"], {"REDIS_URL"}, True),
        (["postgresql"], {"DATABASE_URL"}, True),
        (["postgresql", "redis"], {"DATABASE_URL", "REDIS_URL"}, False),
    ],
)
def test_each_store_can_come_from_the_chart_or_from_you(stores, generated, needs_yours):
    objects = chart.render(*REQUIRED, CLAIM, *(f"--set={store}.enabled=true" for store in stores))

    keys = {key for obj in objects if obj["kind"] == "Secret" for key in obj["data"]}
    assert {key for key in keys if key.endswith("_URL")} == generated
    (web,) = pod_specs(objects)["web"]["containers"]
    assert web["envFrom"][-1] == {"secretRef": {"name": "jobsvc", "optional": not needs_yours}}
    (setup,) = (obj for obj in objects if obj["metadata"]["name"].endswith("setup"))
    assert ("annotations" in setup["metadata"]) == (not stores), "a hook would run before its stores exist"


@pytest.mark.parametrize(
    ("mode", "together"), [("ReadWriteOnce", {"web", "worker", "archiver"}), ("ReadWriteMany", set())]
)
def test_pods_share_a_node_only_if_the_logs_volume_makes_them(mode, together):
    specs = pod_specs(
        chart.render(*REQUIRED, f"--set=logs.volume.enabled=true,logs.volume.accessMode={mode}")
    )
    assert {name for name, spec in specs.items() if "affinity" in spec} == together


def test_the_services_pods_are_closed_to_tenants_by_default():
    objects = chart.render(*REQUIRED, CLAIM, "--set=tenantNamespaces={research}")

    ((rule,),) = (obj["spec"]["ingress"] for obj in objects if obj["kind"] == "NetworkPolicy")
    conditions = [
        {"key": "jobsvc/tenant", "operator": "DoesNotExist"},
        {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["research"]},
    ]
    assert rule["from"] == [{"namespaceSelector": {"matchExpressions": conditions}}]


def test_settings_arrive_as_written_and_override_the_charts_own(tmp_path):
    values = tmp_path / "values.yaml"
    values.write_text(
        "env: {JOBSVC_LOG_MAX_BYTES: 67108864, JOBSVC_HTTPS: false, JOBSVC_OIDC_NAME: 'a: \"b\"'}"
    )

    web = containers(CLAIM, f"--values={values}")["web"]

    assert len(web["env"]) == len({each["name"] for each in web["env"]})
    wanted = {"JOBSVC_LOG_MAX_BYTES": "67108864", "JOBSVC_HTTPS": "false", "JOBSVC_OIDC_NAME": 'a: "b"'}
    assert wanted.items() <= settings_of(web).items()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([REQUIRED[0], CLAIM], "Set host"),
        ([REQUIRED[1], CLAIM], "Set image.repository"),
        (REQUIRED, "Set one of logs.s3.bucket"),
        ([*REQUIRED, CLAIM, BUCKET], "Set one of logs.s3.bucket"),
        ([*REQUIRED, CLAIM, "--set=ingres.enabled=true"], "ingres"),
        ([*REQUIRED, CLAIM, "--set=host=https://jobs.example.com"], "host"),
        ([*REQUIRED, CLAIM, f"--set=tenantNamespaces={{{chart.NAMESPACE}}}"], "out of tenantNamespaces"),
    ],
    ids=["no host", "no image", "no store", "two stores", "misspelt", "address for a host", "own namespace"],
)
def test_bad_values_are_refused_by_name(options, message):
    with pytest.raises(SandboxError, match=f"(?s)failed:.*{message}"):
        chart.render(*options)


def test_djangos_deployment_checks_pass_with_the_charts_settings():
    env = STAND_INS | settings_of(containers(BUCKET)["web"]) | {"JOBSVC_SECRET_KEY": secrets.token_hex(32)}

    output = programs.run(sys.executable, "manage.py", "check", "--deploy", cwd=REPOSITORY, env=env)

    assert output == "System check identified no issues (2 silenced).\n"
