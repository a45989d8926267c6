import random
import shutil
import subprocess

import pytest

from tests.specs.advice.jobs import (
    COMMAND,
    MAIN,
    PAIR,
    SCRIPT,
    assert_warns,
    batch,
    env,
    launcher,
    mounted,
    pytorch,
    runs,
    script,
    warnings_of,
    with_files,
)
from tests.specs.builders import check

# Neither dash nor bash can parse these.
MALFORMED = [
    "echo 'a",
    'python a.py --name "b',
    "if true; then python a.py fi",
    "for a in 1 2; do python a.py done",
]
BASH_ONLY = [
    "source /env.sh && python a.py",
    "set -euo pipefail\npython a.py",
    "if [[ -f a ]]; then python a.py; fi",
    'if [ "$A" == 0 ]; then python a.py; fi',
    "python a.py &> log",
    "flags=(--a 1); python a.py",
    'python a.py "${HOSTNAME/a/b}"',
    "for a in {1..3}; do python a.py; done",
    "function go { python a.py; }; go",
]
PORTABLE = [
    ". /env.sh && python a.py",
    "echo 'source [[ &>' \"it's\" # it's\npython a.py",
    "python - <<'END'\nif a == 'b: pass\nEND\npython a.py",
    'cd "$(dirname "$0")" && python a.py ${A:-1} ${B##*-} $((1 << 2)) >log 2>&1',
    "case $A in\n 0) python a.py ;;\n *) if true; then echo done; fi ;;\nesac",
    "until python a.py; do sleep 1; done",
    "pip install torch accelerate deepspeed && python a.py",
    'export RUN="python a.py"; $RUN',
]

WARNED = {
    **{text: (script(text), SCRIPT, "shell_syntax") for text in MALFORMED},
    **{text: (script(text, shell="sh"), SCRIPT, "wrong_shell") for text in BASH_ONLY},
    "indented-end": (script("if true; then\n cat <<END\n a\n END\nfi"), SCRIPT, "shell_syntax"),
    "folded-comment": (script("#!/bin/bash set -e python a.py"), SCRIPT, "broken_line"),
    "folded-lines": (script("cd /app export A=1 python a.py"), SCRIPT, "broken_line"),
    "folded-install": (script("pip install a torchrun --standalone a.py"), SCRIPT, "broken_line"),
    "windows": (script("cd /app\r\npython a.py\r\n"), SCRIPT, "line_endings"),
    "conda": (script("conda activate a && python a.py"), SCRIPT, "wrong_shell"),
    "no-bash": (script("ls", {f"{MAIN}.image": "alpine:3"}), COMMAND, "wrong_shell"),
    "file-given-to-sh": (
        with_files(runs("sh /code/run.sh", mounted()), run_sh="#!/bin/bash\nsource /env.sh\n"),
        COMMAND,
        "wrong_shell",
    ),
}

GOOD = {
    **{f"bash: {text}": script(text) for text in BASH_ONLY},
    **{text: script(text, shell="sh") for text in PORTABLE},
    "busybox": script(BASH_ONLY[0], {f"{MAIN}.image": "busybox:1"}, shell="sh"),
    "sh-is-bash": script(BASH_ONLY[5], {f"{MAIN}.image": "rockylinux:9"}, shell="sh"),
    "conda-prepared": script("source /opt/conda/etc/profile.d/conda.sh; conda activate a; python a.py"),
}


@pytest.mark.parametrize(("job", "field", "code"), WARNED.values(), ids=WARNED)
def test_one_mistake_draws_one_warning(job, field, code):
    assert_warns(job, field, code)


@pytest.mark.parametrize("job", GOOD.values(), ids=GOOD)
def test_no_false_alarm(job):
    assert warnings_of(job) == []


@pytest.mark.parametrize("text", MALFORMED + PORTABLE)
def test_a_real_shell_agrees_on_what_parses(text):
    parsed = subprocess.run([shutil.which("sh"), "-n", "-c", text], capture_output=True, check=False)
    assert (parsed.returncode == 0) == (text in PORTABLE)


@pytest.mark.parametrize("seed", range(5))
def test_no_script_breaks_the_rules(seed):
    pieces = [
        *"'\"`\\\n;&|(){}<>#$= ",
        *(
            "$(",
            "${",
            "<<",
            "<<E",
            "\nE\n",
            " -c ",
            " sh ",
            "if ",
            " : ",
            "/code/run.sh ",
            "cd /code",
            " -m ",
        ),
        *("torchrun ", "mpirun ", "accelerate launch ", "deepspeed ", "python ", "sshd ", " a.py ", "²"),
        *(" --nnodes", " --num_processes", " --hostfile", " --master_addr", " -np", " -H", " 2", " $RANK"),
    ]
    rng = random.Random(seed)
    for _ in range(100):
        text = "".join(rng.choices(pieces, k=rng.randrange(1, 14)))
        for job in (
            pytorch(text),
            launcher(f"mpirun {text}"),
            batch(PAIR, env(MASTER_ADDR=text), command=["a", *text.split(" ")]),
            with_files(script(f"sh /code/run.sh; {text}", mounted()), run_sh=text),
        ):
            assert check(job).errors == []
