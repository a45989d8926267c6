"""A tenant's policy, as pure rules that know no kinds."""

from collections.abc import Sequence

from jobsvc.specs.findings import Json
from jobsvc.specs.pods import Template
from jobsvc.specs.policy.credentials import check_credentials
from jobsvc.specs.policy.defaults import add_defaults
from jobsvc.specs.policy.devices import check_device_claims, check_removed_keys, hide_other_gpus
from jobsvc.specs.policy.images import check_images
from jobsvc.specs.policy.neighbours import check_neighbours
from jobsvc.specs.policy.node_access import check_node_access, replace_host_shared_memory
from jobsvc.specs.policy.pod_security import check_pod_security
from jobsvc.specs.policy.scheduling import check_on_target, check_placement, check_plan, check_priority
from jobsvc.specs.policy.storage import check_claims
from jobsvc.specs.policy.terms import Policy
from jobsvc.specs.report import Report

__all__ = [
    "Policy",
    "check_manifest",
    "check_on_target",
    "check_plan",
    "complete_manifest",
    "replace_host_shared_memory",
]


def check_manifest(
    manifest: Json, templates: Sequence[Template], priority: int, policy: Policy, report: Report
) -> None:
    """The rules that need no plan. They also see manifests with errors, so that all are told at once."""
    for template in templates:
        check_pod_security(template, policy, report)
        check_images(template, policy, report)
        check_credentials(template, policy, report)
        check_placement(template, policy, report)
        check_node_access(template, policy, report)
    check_device_claims(manifest, policy, report)
    check_neighbours(manifest, templates, policy, report)
    check_claims(manifest, policy, report)
    check_priority(priority, policy, report)


def complete_manifest(
    manifest: Json, templates: Sequence[Template], config_maps: Sequence[Json], policy: Policy, report: Report
) -> None:
    """What the policy changes in a valid manifest and its ConfigMaps, in place."""
    for template in templates:
        add_defaults(template, policy, report)
        hide_other_gpus(template, config_maps, report)
    check_removed_keys(manifest, config_maps, report)
