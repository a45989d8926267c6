"""The metrics for those on call, and the chart's rules and dashboard that read them."""

import json
import re
from datetime import timedelta

import pytest
import yaml
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from jobsvc.jobs.models import Job
from sandbox import chart, programs
from sandbox.prometheus import promtool
from tests.deploy.charts import CLAIM, REQUIRED
from tests.manifests import gpu_job

OPTIONS = [f"--set=monitoring.{name}" for name in ("serviceMonitor=true", "rules=true", "dashboard=true")]
# For each alert: a series, a value at which it is quiet, and one at which it fires.
CASES = {
    "JobsvcDown": ('up{job="jobsvc"}', 1, 0),
    "JobsvcWorkersBehind": ("jobsvc_work_overdue_seconds{}", 100, 300),
    "JobsvcClusterUnreachable": ('jobsvc_cluster_up{cluster="east"}', 1, 0),
    "JobsvcClusterNotPolled": ('jobsvc_cluster_poll_age_seconds{cluster="west"}', 30, 300),
    "JobsvcLogStoreFailing": ("jobsvc_log_store_failing_logs{}", 0, 1),
    "JobsvcPrometheusUnreachable": ('jobsvc_cluster_prometheus_up{cluster="east"}', 1, 0),
    "JobsvcUnknownObjects": ('jobsvc_cluster_unknown_objects{cluster="east"}', 0, 1),
    "JobsvcWebhooksBacklog": ("jobsvc_webhook_deliveries_pending{}", 600, 2000),
    "JobsvcHardwareFailures": ('jobsvc_jobs_failed{tenant="a",reason="gpu_fault"}', 2, 3),
    "JobsvcJobsCannotBePlaced": (
        'jobsvc_longest_wait_seconds{tenant="a",reason="unschedulable"}',
        3000,
        4000,
    ),
    "JobsvcGpusWasted": ('jobsvc_accelerators_flagged{tenant="a",reason="idle_gpus"}', 4, 8),
}


@pytest.fixture(scope="module")
def objects():
    rendered = chart.render(*REQUIRED, CLAIM, *OPTIONS, "--set=monitoring.labels.release=stack")
    return {each["kind"]: each for each in rendered}


def rules_of(objects):
    return [rule for group in objects["PrometheusRule"]["spec"]["groups"] for rule in group["rules"]]


def dashboard_queries(objects):
    panels = json.loads(objects["ConfigMap"]["data"]["jobsvc.json"])["panels"]
    return [target["expr"].replace("$tenant", ".*") for panel in panels for target in panel["targets"]]


def test_each_alert_fires_when_it_should_although_two_pods_report(objects, tmp_path):
    def firing(name, at, count):
        expected = [{"labels": "{}", "value": 1}] * count
        query = f'count(ALERTS{{alertname="{name}",alertstate="firing"}})'
        return {"expr": query, "eval_time": at, "exp_samples": expected}

    series = [
        {"series": name.replace("{", f'{{pod="{pod}",'), "values": f"{quiet}+0x89 {loud}+0x90"}
        for name, quiet, loud in [*CASES.values(), ('jobsvc_cluster_up{cluster="west"}', 1, 1)]
        for pod in "ab"
    ]
    checks = [firing(name, at, count) for name in CASES for at, count in (("85m", 0), ("175m", 1))]
    cases = {"interval": "1m", "input_series": series, "promql_expr_test": checks}
    (tmp_path / "rules.yaml").write_text(yaml.dump(objects["PrometheusRule"]["spec"]))
    (tmp_path / "cases.yaml").write_text(yaml.dump({"rule_files": ["rules.yaml"], "tests": [cases]}))

    assert [rule["alert"] for rule in rules_of(objects)] == list(CASES)
    assert "SUCCESS" in programs.run(promtool(), "check", "rules", "rules.yaml", cwd=tmp_path)
    assert "SUCCESS" in programs.run(promtool(), "test", "rules", "cases.yaml", cwd=tmp_path)


def test_the_dashboards_queries_parse(objects, tmp_path):
    rules = [{"record": f"panel{n}", "expr": query} for n, query in enumerate(dashboard_queries(objects))]
    (tmp_path / "panels.yaml").write_text(yaml.dump({"groups": [{"name": "panels", "rules": rules}]}))

    checked = programs.run(promtool(), "check", "rules", "panels.yaml", cwd=tmp_path)

    assert f"SUCCESS: {len(rules)} rules" in checked


def test_rules_and_dashboard_name_only_metrics_that_exist(objects, platform_admin):
    queries = [rule["expr"] for rule in rules_of(objects)] + dashboard_queries(objects)
    served = {each.name for each in text_string_to_metric_families(platform_admin.get("/metrics").text)}

    assert set(re.findall(r"jobsvc_\w+", " ".join(queries))) <= served


def test_the_service_monitor_finds_the_service_and_is_off_by_default(objects):
    monitor, service = objects["ServiceMonitor"], objects["Service"]
    (endpoint,) = monitor["spec"]["endpoints"]

    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert endpoint["port"] == service["spec"]["ports"][0]["name"]
    assert monitor["metadata"]["labels"]["release"] == "stack"
    assert not any("coreos" in each["apiVersion"] for each in chart.render(*REQUIRED, CLAIM))


def test_metrics_say_who_holds_who_waits_and_what_failed(tenant, owner, platform_admin):
    tenant.placements.update(quota={"nvidia.com/gpu": 16, "cpu": "500m"})
    now, placed = timezone.now(), {"placement": tenant.placement, "state": "running"}
    jobs = {
        1: placed | {"reason": "running"},
        2: placed | {"reason": "idle_gpus"},
        4: {"state": "queued", "reason": "quota", "queued_at": now - timedelta(hours=2)},
        8: {"state": "failed", "reason": "out_of_memory", "finished_at": now},
        9: {"state": "failed", "reason": "out_of_memory", "finished_at": now - timedelta(hours=2)},
    }
    for gpus, fields in jobs.items():
        Job.objects.filter(pk=owner.submit(gpu_job(f"job-{gpus}", gpus))["id"]).update(**fields)

    found = {
        (
            sample.name.removeprefix("jobsvc_"),
            sample.labels.get("resource") or sample.labels.get("reason"),
        ): sample.value
        for family in text_string_to_metric_families(platform_admin.get("/metrics").text)
        for sample in family.samples
    }

    expected = {
        ("accelerators_in_use", "nvidia.com/gpu"): 3,
        ("accelerators_queued", "nvidia.com/gpu"): 4,
        ("accelerators_flagged", "idle_gpus"): 2,
        ("quota", "cpu"): 0.5,
        ("quota_in_use", "nvidia.com/gpu"): 3,
        ("jobs_waiting", "quota"): 1,
        ("jobs_failed", "out_of_memory"): 1,
    }
    assert {key: found.get(key) for key in expected} == expected
    assert found["longest_wait_seconds", "quota"] >= 7200
