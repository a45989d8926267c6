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


def settings_of(container):
    return {each["name"]: each["value"] for each in container["env"] if "value" in each}


def test_the_chart_runs_the_same_commands_as_the_sandbox():
    commands = dict(zip(("migrate", "bootstrap"), service.SETUP, strict=True)) | service.PROCESSES
    commands["release-pods"] = "python manage.py release_pods --after 70"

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


def test_the_finalizers_come_off_after_the_workers_have_gone_and_with_an_account_that_is_still_there():
    objects = chart.render(*REQUIRED, CLAIM)
    hooks = {
        obj["kind"]: obj
        for obj in objects
        if (obj["metadata"].get("annotations") or {}).get("helm.sh/hook") == "post-delete"
    }
    specs, binding = pod_specs(objects), hooks["ClusterRoleBinding"]

    account = hooks["ServiceAccount"]["metadata"]["name"]
    assert specs["uninstall"]["serviceAccountName"] == account == binding["subjects"][0]["name"]
    assert binding["roleRef"]["name"] == hooks["ClusterRole"]["metadata"]["name"]
    assert hooks["Job"]["spec"]["template"]["spec"] == specs["uninstall"]
    waits_for = int(specs["uninstall"]["containers"][0]["command"][-1])
    assert waits_for > specs["worker"]["terminationGracePeriodSeconds"]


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
        (REQUIRED, "Set either logs.s3.bucket or logs.claim"),
        ([*REQUIRED, CLAIM, BUCKET], "Set either logs.s3.bucket or logs.claim"),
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
