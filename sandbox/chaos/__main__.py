"""`make chaos`: run jobs on a stack of its own while breaking it, then check that nothing was lost."""

import argparse
import shutil
import sys

from sandbox import REPOSITORY, SandboxError, say
from sandbox.chaos.report import summary
from sandbox.chaos.rig import new_stack, rigged
from sandbox.chaos.run import Options, Run
from sandbox.chaos.sabotage import GUARDS
from sandbox.state import claimed, private_folder

FOLDER = REPOSITORY / ".sandbox/chaos"
# With fewer, some faults would have no job to strike.
FEWEST_JOBS = 20
SCHEDULES = 8


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m sandbox.chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="decides the jobs and the order of the faults")
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--seconds", type=int, default=300, help="for how long jobs and faults keep coming")
    parser.add_argument(
        "--break", dest="broken", action="append", default=[], choices=GUARDS, help="a guard to do without"
    )
    arguments = parser.parse_args()
    if arguments.jobs < FEWEST_JOBS or arguments.seconds < 1:
        parser.error(f"give at least {FEWEST_JOBS} jobs and 1 second")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    try:
        with claimed(private_folder(FOLDER)):
            shutil.rmtree(FOLDER / "stack", ignore_errors=True)
            say(f"Starting a stack with simulated nodes. Its logs and data stay in {FOLDER}/stack")
            with new_stack(FOLDER / "stack") as stack, rigged(stack, broken=arguments.broken) as rig:
                options = Options(
                    arguments.seed,
                    arguments.jobs,
                    arguments.seconds,
                    schedules=SCHEDULES,
                    shared_jobs=max(arguments.jobs // 10, FEWEST_JOBS),
                )
                result = Run(rig, options, say).execute()
    except (SandboxError, TimeoutError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped")
    print(f"Seed {arguments.seed}\n{summary(result)}")
    sys.exit(not result.passed)


if __name__ == "__main__":
    main()
