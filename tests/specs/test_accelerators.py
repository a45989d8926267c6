import pytest

from jobsvc.specs.accelerators import count_gpus, is_accelerator
from jobsvc.specs.resources import container_gpus, parse_amounts

DEVICES = """
    nvidia.com/gpu nvidia.com/gpu.shared nvidia.com/mig-1g.5gb nvidia.com/A100 amd.com/gpu amd.com/gpu-sriov
    gpu.intel.com/i915 volcano.sh/vgpu-number deviceclass.resource.kubernetes.io/gpu.nvidia.com
    habana.ai/gaudi
    google.com/tpu aws.amazon.com/neuron aws.amazon.com/neuroncore huawei.com/Ascend910 example.com/processor
"""
SHARES = """
    volcano.sh/vgpu-memory volcano.sh/vgpu-cores nvidia.com/gpumem nvidia.com/gpucores aliyun.com/gpu-mem
    nvidia.com/gpumem-percentage tencent.com/vcuda-core gpu.intel.com/millicores gpu.intel.com/memory.max
    koordinator.sh/gpu koordinator.sh/gpu-memory-ratio
"""
OTHERS = """
    cpu memory storage hugepages-2Mi jobs rdma/hca_shared_devices_a nvidia.com/rdma_shared_device_a
    vpc.amazonaws.com/efa intel.com/sriov_netdevice nvidia.com/mlnxnics nvidia.com/hostdev nvidia.com/roce_gdr
    mellanox.com/cx5 aliyun/erdma openshift.io/fast networking.gke.io.networks/vpc1 smarter-devices/fuse
    kubernetes.io/batch-cpu
"""


@pytest.mark.parametrize(
    ("name", "count"),
    [(name, count) for names, count in ((DEVICES, 8), (SHARES, 1), (OTHERS, 0)) for name in names.split()],
)
def test_what_eight_of_a_resource_count_for(name, count):
    assert (is_accelerator(name), count_gpus(parse_amounts({name: 8}))) == (count > 0, count)


def test_shares_add_nothing_to_a_number_of_devices():
    assert count_gpus(parse_amounts({"volcano.sh/vgpu-number": 2, "volcano.sh/vgpu-memory": 8000})) == 2


@pytest.mark.parametrize(
    ("name", "processes"),
    [("nvidia.com/A100", 4), ("amd.com/gpu", 4), ("nvidia.com/gpumem", 0), ("google.com/tpu", 0)],
)
def test_only_gpus_are_taken_to_need_a_process_each(name, processes):
    assert container_gpus({"resources": {"limits": {name: 4}}}) == processes
