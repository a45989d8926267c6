"""Makes ssh work between a job's pods in an image that merely has OpenSSH installed, whoever its user is."""

import re

from jobsvc.specs.advice.addresses import SSHD_PORT
from jobsvc.specs.findings import Json
from jobsvc.specs.kinds.mpi.dialects import LAUNCHER, V2BETA1, WORKER
from jobsvc.specs.kinds.mpi.job import MpiJob
from jobsvc.specs.pods import command_line, find_container
from jobsvc.specs.pods.network import WAIT_SECONDS, add_init_script

# Open to any user, and free on a node whose own sshd has port 22.
PORT = 2222
VOLUME, FOLDER = "jobsvc-ssh", "/etc/jobsvc-ssh"
# For workers that are ready already: time for their names to resolve and for an unprobed sshd to listen.
SHORT_WAIT_SECONDS = 60

# Kubernetes reads $(...) and $$ in a command, so these scripts have neither.

# ssh refuses a key that others can read, and a Secret's files are always root's. So the user makes a copy.
_PREPARE = f"""\
set -e
cd {FOLDER}
(umask 077; printf %s "$PRIVATE_KEY" > key)
umask 022
printf %s "$PUBLIC_KEY" > authorized_keys
printf %s "$1" > ssh_config
echo "StrictModes no" > sshd_config
mkdir -p run
"""
# Never fails: when the wait is over, mpirun's own error says more than ours could.
_WAIT = """\
trap 'exit 143' TERM
command -v ssh >/dev/null || exit 0
cat ssh_config /etc/ssh/ssh_config > waiting || true
tries=0 index=0
while [ "$index" -lt "$4" ]; do
  host="$2$index$3"
  answer=`ssh -F waiting -o PreferredAuthentications=none -o ConnectTimeout=3 "$host" true 2>&1` || true
  case "$answer" in
    *"connect to host"*|*"Could not resolve"*) tries=`expr "$tries" + 1` ;;
    *) index=`expr "$index" + 1`; continue ;;
  esac
  if [ "$tries" -ge "$5" ]; then echo "$answer; starting anyway."; exit 0; fi
  sleep 1
done
"""
# A session of sshd starts with an empty environment in the home folder. Ours get the container's.
# sshd also listens where the image says, for commands and probes that name that port.
_SERVE = f"""\
sshd=`PATH="$PATH:/usr/sbin:/usr/local/sbin" command -v sshd` || {{
  echo "This image has no sshd, which MPI workers need. Install openssh-server in it." >&2; exit 127
}}
(
  umask 077
  {{ echo 'ssh_path=$PATH'; export -p; echo 'PATH=$PATH:$ssh_path; cd "$PWD"'; }} > {FOLDER}/environment
  {{
    echo "Port {PORT}"
    (grep -i '^ *Port ' /etc/ssh/sshd_config 2>/dev/null || echo "Port 22") | grep -vw {PORT}
    grep -qs '^root:!' /etc/shadow && echo "UsePAM yes"
    echo "HostKey {FOLDER}/key"
    echo "AuthorizedKeysFile {FOLDER}/authorized_keys"
    echo "PidFile {FOLDER}/pid"
    echo "StrictModes no"
    echo "PasswordAuthentication no"
    echo "ChallengeResponseAuthentication no"
    echo 'ForceCommand . {FOLDER}/environment; eval "${{SSH_ORIGINAL_COMMAND:-sh}}"'
  }} > {FOLDER}/server_config
)
[ $# = 0 ] && exec "$sshd" -De -f {FOLDER}/server_config
"$sshd" -De -f {FOLDER}/server_config &
exec "$@"
"""
_STARTS_SSHD = re.compile(r"\bsshd\b|\bservice ssh\b|init\.d/ssh\b")


def starts_sshd(container: Json) -> bool:
    return bool(_STARTS_SSHD.search(command_line(container)))


def runs_our_sshd(job: MpiJob) -> bool:
    """In v2beta1 a worker's command is its sshd. Before that, it only kept the pod alive."""
    if not job.workers or not job.we_set_up_ssh:
        return False
    worker = job.container(WORKER)
    return not command_line(worker) if job.dialect is V2BETA1 else not starts_sshd(worker)


def sshd_port(job: MpiJob) -> int | None:
    """None where only the image knows."""
    if runs_our_sshd(job):
        return PORT
    named = SSHD_PORT.search(command_line(job.container(WORKER))) if job.workers else None
    return int(named[1]) if named and 0 < int(named[1]) < 65536 else None


def client_config(job: MpiJob) -> str:
    settings = [
        f"IdentityFile {FOLDER}/key",
        "StrictHostKeyChecking no",
        "UserKnownHostsFile /dev/null",
        "BatchMode yes",
        "LogLevel ERROR",
        # So that mpirun ends when a worker's node does.
        "ServerAliveInterval 30",
        "ServerAliveCountMax 10",
    ]
    if port := sshd_port(job):
        settings.append(f"Port {port}")
    return f"Host {job.name}-worker-* {job.name}-launcher*\n" + "".join(f"  {each}\n" for each in settings)


def secret_name(job: MpiJob) -> str:
    return f"{job.name}-ssh"


def set_up_ssh(job: MpiJob, role: str, pod: Json) -> None:
    _, container = find_container(pod, job.container(role)["name"])
    add_volume(pod, {"name": VOLUME, "emptyDir": {"medium": "Memory"}})
    _prepare(job, role, pod, container["name"])
    mount(container, VOLUME, FOLDER)
    mount(container, VOLUME, "/etc/ssh/ssh_config.d/00-jobsvc.conf", subPath="ssh_config")
    if role == LAUNCHER:
        return
    if job.is_root(role) is not False:
        # sshd wants this folder when it runs as root, and installing it does not make one.
        mount(container, VOLUME, "/run/sshd", subPath="run")
    if runs_our_sshd(job):
        _serve(pod, container)
    else:
        mount(container, VOLUME, "/etc/ssh/sshd_config.d/00-jobsvc.conf", subPath="sshd_config")
    if port := sshd_port(job):
        container.setdefault("readinessProbe", {"tcpSocket": {"port": port}, "periodSeconds": 2})


def _prepare(job: MpiJob, role: str, pod: Json, like: str) -> None:
    script, arguments = _PREPARE, [client_config(job)]
    if role == LAUNCHER and job.workers:
        before, _, after = job.host("worker-*").partition("*")
        script += _WAIT
        arguments += [before, after, str(job.workers)]
        arguments.append(str(SHORT_WAIT_SECONDS if job.launcher_waits else WAIT_SECONDS))
    prepare = add_init_script(pod, "prepare-ssh", script, *arguments, like=like)
    prepare["env"] += [
        {"name": name, "valueFrom": {"secretKeyRef": {"name": secret_name(job), "key": key}}}
        for name, key in (("PRIVATE_KEY", "ssh-privatekey"), ("PUBLIC_KEY", "ssh-publickey"))
    ]
    # The port may be in an ssh_config that the user mounts.
    _, main = find_container(pod, like)
    prepare["volumeMounts"] = [
        dict(each) for each in main.get("volumeMounts", ()) if _within(each["mountPath"], "/etc/ssh")
    ]
    mount(prepare, VOLUME, FOLDER)


def _serve(pod: Json, container: Json) -> None:
    command, args = container.get("command", []), container.pop("args", [])
    container["command"] = ["sh", "-c", _SERVE, "sshd", *(command + args if command else ())]
    ports = container.get("ports", [])
    if pod["spec"].get("hostNetwork") and all(port["containerPort"] != PORT for port in ports):
        # This keeps two workers that would share the port off one node.
        container["ports"] = [*ports, {"containerPort": PORT}]


def add_volume(pod: Json, volume: Json) -> None:
    pod["spec"].setdefault("volumes", []).append(volume)


def mount(container: Json, volume: str, path: str, **options: str) -> None:
    """Gives way to a mount of the user's own there. A file cannot be mounted inside a read-only volume."""
    mounts = container.setdefault("volumeMounts", [])
    taken = [each["mountPath"].rstrip("/") for each in mounts]
    if path.rstrip("/") not in taken and not (options and any(_within(path, each) for each in taken)):
        mounts.append({"name": volume, "mountPath": path, **options})


def _within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")
