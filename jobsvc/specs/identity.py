"""The labels by which we recognise what we created."""

from dataclasses import dataclass

PREFIX = "jobsvc/"
INSTALLATION_LABEL = PREFIX + "installation"
JOB_LABEL = PREFIX + "job"
ATTEMPT_LABEL = PREFIX + "attempt"
# On pods only: the name of the plan's role.
ROLE_LABEL = PREFIX + "role"
# In the service's record of a trial's job only: the id of its sweep.
SWEEP_LABEL = PREFIX + "sweep"
# On the pods that we create ourselves, until their end is stored.
FINALIZER = PREFIX + "record-end"

PRIORITY_ANNOTATION = PREFIX + "priority"
DEPENDS_ON_ANNOTATION = PREFIX + "depends-on"
# On pods only: how many GPUs their device claims count for.
CLAIMED_GPUS_ANNOTATION = PREFIX + "claimed-gpus"


@dataclass(frozen=True)
class Identity:
    """One attempt of one job. The defaults stand in where nothing is stored: offline and in a dry run."""

    installation: str = "00000000-0000-0000-0000-000000000000"
    job: str = "00000000-0000-0000-0000-000000000000"
    attempt: int = 1

    @property
    def labels(self) -> dict[str, str]:
        return {INSTALLATION_LABEL: self.installation, JOB_LABEL: self.job, ATTEMPT_LABEL: str(self.attempt)}
