"""What a run came to."""

from collections import Counter
from dataclasses import dataclass

from sandbox.chaos.checks import Evidence
from sandbox.chaos.logs import written_by

SHOWN_VIOLATIONS = 20


@dataclass(frozen=True)
class Result:
    evidence: Evidence
    violations: dict[str, list[str]]
    # By fault, also those that never struck.
    struck: dict[str, int]
    # The processes that ended without being killed.
    revived: dict[str, int]
    retries: int
    # When the last timed fault was over.
    unfinished_jobs: int
    fault_seconds: float
    recovery_seconds: float

    @property
    def passed(self) -> bool:
        return all(self.struck.values()) and not any(self.violations.values())


def summary(result: Result) -> str:
    evidence = result.evidence
    ends = Counter(job["state"] for job in evidence.jobs.values())
    actions = Counter(action for receipt in evidence.receipts for action in receipt.done)
    created = Counter(kind for objects in evidence.seen.objects.values() for _, kind, _ in objects)
    peaks = {
        name: max((peak for key, peak in evidence.seen.peaks.items() if key[1] == name), default=0)
        for name in evidence.quota
    }
    whole_logs = sum(copy.text == written_by(copy.pod) for copy in evidence.logs)
    lines = [
        f"Faults for {result.fault_seconds:.0f} s, which left {result.unfinished_jobs} jobs unfinished",
        f"The recovery took {result.recovery_seconds:.0f} s",
        *(f"{count:6}  {name}{'' if count else ' (NEVER STRUCK)'}" for name, count in result.struck.items()),
        f"Ended by themselves and were restarted: {_counts(result.revived) or 'none'}",
        f"Jobs: {_counts(ends)}",
        f"Scheduled runs: {sum(len(each.runs) for each in evidence.schedules)}",
        f"Acknowledged: {_counts(actions)}; {result.retries} requests were sent again",
        f"Seen in the cluster: {_counts(created)}",
        f"Logs: {len(evidence.logs)} checked, {whole_logs} whole",
        f"Most that one tenant held: {_counts(peaks)}, of {_counts(evidence.quota)}",
    ]
    for check, found in result.violations.items():
        lines.append(f"{'FAILED' if found else 'ok':6}  {check.replace('_', ' ')}")
        lines += [f"          {violation}" for violation in found[:SHOWN_VIOLATIONS]]
        if len(found) > SHOWN_VIOLATIONS:
            lines.append(f"          and {len(found) - SHOWN_VIOLATIONS} more")
    return "\n".join(lines)


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))
