"""`make chaos`: run jobs on a stack of its own while breaking it, then check that nothing was lost."""

import argparse
import shutil
import sys

from sandbox import REPOSITORY, SandboxError, say
from sandbox.chaos.report import summary
from sandbox.chaos.rig import FaultyStack, rigged
from sandbox.chaos.run import Options, Run
from sandbox.chaos.sabotage import GUARDS
from sandbox.chaos.workload import QUOTA
from sandbox.state import claimed, private_folder

FOLDER = REPOSITORY / ".sandbox/chaos"
# With fewer, some faults would have no job to strike.
FEWEST_JOBS = 20
# One for each kind of job.
SCHEDULES = 4
# Their cluster has one node, so more would only make the run wait for it.
MOST_SHARED_JOBS = 48
# Quotas grow with the jobs, as far as the nodes have GPUs.
JOBS_PER_QUOTA, MOST_QUOTAS = 500, 5
# Longer than a lease, and than the service waits for any answer of a cluster.
PARTITION_SECONDS = 25
# As in production. The sandbox's own poll, once a second, would take much of the machine.
ENV = {"JOBSVC_POLL_SECONDS": "5"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m sandbox.chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="decides the jobs and the order of the faults")
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument(
        "--seconds", type=int, default=300, help="for how long jobs and faults come, if the service keeps up"
    )
    parser.add_argument(
        "--break", dest="broken", action="append", default=[], choices=GUARDS, help="a guard to do without"
    )
    parser.add_argument("--no-twins", action="store_true", help="one beat and one watcher, which saves CPU")
    arguments = parser.parse_args()
    if arguments.jobs < FEWEST_JOBS or arguments.seconds < 1:
        parser.error(f"give at least {FEWEST_JOBS} jobs and 1 second")
    return arguments


def options_for(arguments: argparse.Namespace) -> Options:
    quotas = min(max(arguments.jobs // JOBS_PER_QUOTA, 1), MOST_QUOTAS)
    return Options(
        arguments.seed,
        arguments.jobs,
        arguments.seconds,
        schedules=SCHEDULES,
        shared_jobs=min(max(arguments.jobs // 10, FEWEST_JOBS), MOST_SHARED_JOBS),
        quota={name: amount * quotas for name, amount in QUOTA.items()},
        partition_seconds=PARTITION_SECONDS,
    )


def main() -> None:
    arguments = parse_arguments()
    try:
        with claimed(private_folder(FOLDER)):
            shutil.rmtree(FOLDER / "stack", ignore_errors=True)
            say(f"Starting a stack with simulated nodes. Its logs and database stay in {FOLDER}/stack")
            with (
                FaultyStack(FOLDER / "stack", arguments.jobs, ENV, durable=True) as stack,
                rigged(stack, twins=not arguments.no_twins, broken=arguments.broken) as rig,
            ):
                result = Run(rig, options_for(arguments), say).execute()
    except (SandboxError, TimeoutError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped")
    print(f"Seed {arguments.seed}\n{summary(result)}")
    sys.exit(not result.passed)


if __name__ == "__main__":
    main()
