"""The chart, with the values that it requires."""

from sandbox import chart

REQUIRED = ("--set=image.repository=registry.example.com/jobsvc", "--set=host=jobs.example.com")
CLAIM, BUCKET = "--set=logs.claim=job-logs", "--set=logs.s3.bucket=job-logs"


def pod_specs(objects):
    return {
        template["metadata"]["labels"]["app.kubernetes.io/component"]: template["spec"]
        for obj in objects
        if (template := obj.get("spec", {}).get("template"))
    }


def containers(*options):
    specs = pod_specs(chart.render(*REQUIRED, *options)).values()
    return {
        each["name"]: each for spec in specs for each in spec.get("initContainers", []) + spec["containers"]
    }
