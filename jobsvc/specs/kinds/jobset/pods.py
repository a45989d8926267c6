"""What the JobSet controller and the Job controller would have done to each pod."""

from hashlib import sha1

from jobsvc.specs.findings import Json
from jobsvc.specs.identity import ATTEMPT_LABEL, JOB_LABEL
from jobsvc.specs.kinds.batch.rules import is_indexed
from jobsvc.specs.kinds.jobset.jobs import (
    PREFIX,
    ReplicatedJob,
    claim_templates,
    coordinator_address,
    replicated_jobs,
)
from jobsvc.specs.pods import add_env, containers_of
from jobsvc.specs.trees import section

INDEX_KEY = "batch.kubernetes.io/job-completion-index"
INDEX_VARIABLE = "JOB_COMPLETION_INDEX"


def claim_name(template_name: str, manifest: Json) -> str:
    return f"{template_name}-{manifest['metadata']['name']}"


def complete_pod(manifest: Json, job: ReplicatedJob, namespace: str, pod: Json, index: int) -> None:
    copy, within = divmod(index, job.width)
    labels, containers = section(pod, "metadata", "labels"), containers_of(pod["spec"])
    job_name = f"{manifest['metadata']['name']}-{job.name}-{copy}"
    facts = _position(manifest, job, copy) | {
        "jobset-name": manifest["metadata"]["name"],
        "jobset-uid": labels.get(JOB_LABEL),
        "job-key": sha1(f"{namespace}/{job_name}".encode(), usedforsecurity=False).hexdigest(),
        "restart-attempt": int(labels.get(ATTEMPT_LABEL, 1)) - 1,
        "coordinator": coordinator_address(manifest),
    }
    # Programs read these through field references, from the labels or from the annotations.
    shown = {PREFIX + key: str(value) for key, value in facts.items() if value is not None}
    if is_indexed(job.spec):
        shown[INDEX_KEY] = str(within)
        for container in containers:
            if all(variable["name"] != INDEX_VARIABLE for variable in container.get("env", ())):
                add_env(container, {INDEX_VARIABLE: str(within)})
    labels.update(shown | dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), job_name))
    section(pod, "metadata", "annotations").update(shown)
    mounted = {mount["name"] for container in containers for mount in container.get("volumeMounts", ())}
    for name in (name for _, name, _ in claim_templates(manifest) if name in mounted):
        volume = {"name": name, "persistentVolumeClaim": {"claimName": claim_name(name, manifest)}}
        pod["spec"].setdefault("volumes", []).append(volume)


def _position(manifest: Json, job: ReplicatedJob, copy: int) -> Json:
    """Counts and indexes are of Jobs, in the order of the list."""
    jobs, group = replicated_jobs(manifest), _group(job)
    before = jobs[: int(job.path.parts[-1])]
    return {
        "replicatedjob-name": job.name,
        "replicatedjob-replicas": job.copies,
        "job-index": copy,
        "global-replicas": sum(each.copies for each in jobs),
        "job-global-index": sum(each.copies for each in before) + copy,
        "group-name": group,
        "group-replicas": sum(each.copies for each in jobs if _group(each) == group),
        "job-group-index": sum(each.copies for each in before if _group(each) == group) + copy,
    }


def _group(job: ReplicatedJob) -> str:
    return str(job.body.get("groupName", "default"))
