"""The chart, with the values that it requires."""

import os
import re
from functools import partial

from sandbox import REPOSITORY, chart, programs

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


def manuals_blocks():
    return re.findall(r"```\w+\n(.*?)```", (REPOSITORY / "docs/install.md").read_text(), re.DOTALL)


def shell_on(control_plane, folder):
    """Runs a script as the cluster's admin, with helm and kubectl, in a folder that has the chart."""
    (folder / "deploy").symlink_to(REPOSITORY / "deploy")
    path = f"{programs.conda(programs.HELM)}/bin:{programs.server('kubectl').parent}:{os.defpath}"
    env = {"PATH": path, "HOME": folder, "KUBECONFIG": control_plane.kubeconfig}
    return partial(programs.run, "sh", "-ec", cwd=folder, env=env)
