"""Which resources are accelerators. Quota, approval, usage and the dashboard all ask here."""

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache

# Vendors that offer nothing else. OpenShift's is the prefix of its SR-IOV operator.
_OTHER_VENDORS = re.compile(
    r"rdma|mellanox\.com|openshift\.io|kubernetes\.io|vpc\.amazonaws\.com|networking\.gke\.io(\.networks)?"
    r"|(.+\.)?cni\.cncf\.io|devices\.kubevirt\.io"
)
# Whole words in the names of network devices, and of the kernel's own.
_OTHER_WORDS = re.compile(
    r"e?rdma\w*|infiniband|ib[0-9]*|roce(v?[0-9]+)?|sriov\w*|efa|eni|hca\w*|mlnx\w*|mlx[0-9]*|nics?[0-9]*"
    r"|hostdev|netdevice|fuse|kvm|tun"
)
# The memory or compute of a GPU that pods share, in units that each plugin chooses.
_SHARE = re.compile(r"(mem|memory|cores|\bv?core|\bpercentage|\bratio|\btiles|\bpriority)\b")
_PERCENT_OF_A_GPU = "koordinator.sh/gpu"


@lru_cache(1000)
def is_accelerator(resource: str) -> bool:
    """Any extended resource that is not known to be something else, so that a new name passes no limit."""
    vendor, _, name = resource.lower().partition("/")
    if not name or _OTHER_VENDORS.fullmatch(vendor):
        return False
    return "gpu" in name or not any(map(_OTHER_WORDS.fullmatch, re.split("[-_.]", name)))


def is_share(resource: str) -> bool:
    """Whether an accelerator's amount is a part of a device, and not a number of them."""
    return resource == _PERCENT_OF_A_GPU or bool(_SHARE.search(resource.partition("/")[2]))


def count_gpus(amounts: Mapping[str, Decimal]) -> int:
    """Accelerators of every make. Shares add nothing to a number of devices, and alone they count as one."""
    asked = {name: amount for name, amount in amounts.items() if amount and is_accelerator(name)}
    return int(sum(amount for name, amount in asked.items() if not is_share(name))) or min(len(asked), 1)


def main_accelerator(amounts: Mapping[str, Decimal]) -> str:
    """The one that usage goes under: the device that is asked for most, or else a share, if there is one."""
    asked = (name for name, amount in amounts.items() if amount and is_accelerator(name))
    return min(asked, key=lambda name: (is_share(name), -amounts[name], name), default="")


def is_gpu(resource: str) -> bool:
    """The accelerators that are known to take one process each. For advice and slots, never for limits."""
    vendor, _, name = resource.partition("/")
    if vendor == "gpu.intel.com":
        return name in ("i915", "xe")
    if not is_accelerator(resource) or is_share(resource):
        return False
    return vendor == "nvidia.com" or name in ("gpu", "gpu.shared") or name.startswith("mig-")
