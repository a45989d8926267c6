"""Files that are not where the process looks for them, or not in the mode that it needs."""

import posixpath
import re
from collections.abc import Collection, Iterator

from jobsvc.specs.advice.launch import read_launch
from jobsvc.specs.advice.mounts import Mount
from jobsvc.specs.advice.process import Process
from jobsvc.specs.advice.shell import SHELLS, base_name, read_script
from jobsvc.specs.code import CODE
from jobsvc.specs.pods import containers_of
from jobsvc.specs.report import Report, did_you_mean

_INTERPRETER = re.compile(rf"python[0-9.]*|{'|'.join(SHELLS)}|source|\.|Rscript|julia|perl")
_SYSTEM_FOLDERS = {"/", "/bin", "/etc", "/lib", "/usr", "/usr/bin", "/usr/lib", "/usr/local", "/opt/conda"}
_OUTPUT_OPTION = re.compile(r"--(out(put)?|save|log(ging)?|results?|cache)([-_](dir|path|folder))?|--logdir")
_OUTPUT_VARIABLE = re.compile(r"(OUT(PUT)?|SAVE|LOG|RESULTS?|WANDB|TRITON_CACHE)_(DIR|PATH)|TMPDIR")
_WRITES_ITS_ARGUMENTS = ("chmod", "chown", "touch", "mkdir", "dos2unix")
_NEEDS_TEMPORARY_FILES = re.compile(
    r"\b(torchrun|deepspeed|accelerate launch|mpirun|mpiexec|horovodrun|pip3? install)\s"
)
# Octal modes that people write without the leading 0. The larger ones are refused.
_MEANT_AS_OCTAL = (400, 440, 444, 500)
_KEY_FILE = re.compile(r"/\.ssh(/id_(rsa|ecdsa|ed25519))?$")


def advise_on_files(process: Process, report: Report) -> None:
    if process.security.get("readOnlyRootFilesystem"):
        _advise_on_read_only_root(process, report)
    if not process.mounts:
        return
    for mount in process.mounts:
        _advise_on_mount(process, mount, report)
    for word, is_run in programs_of(process):
        _advise_on_program(process, word, is_run, report)
    for word in _outputs(process):
        holder = process.mount_at(path := process.locate(word))
        if holder and holder.is_read_only:
            remedy = "copy the files to an emptyDir" if holder.holds_keys else "remove readOnly"
            message = f"is read-only, but the container changes {path}; {remedy}, or use another folder"
            report.warn(holder.path, "read_only", message)


def programs_of(process: Process) -> Iterator[tuple[str, bool]]:
    """The files that its commands start, each with whether it is run by itself and not by an interpreter."""
    for words in process.commands:
        launch = read_launch(words)
        if launch and not launch.is_mpi and not launch.values("no-python"):
            if not launch.values("m", "module"):
                yield launch.program[0], False
            continue
        first, *rest = launch.program if launch else words
        if _INTERPRETER.fullmatch(base_name(first)):
            script = next((word for word in rest if not re.fullmatch("-[uBOexvl]+", word)), "-")
            if not script.startswith("-"):
                yield script, False
        elif "/" in first:
            yield first, True


def _advise_on_mount(process: Process, mount: Mount, report: Report) -> None:
    if (
        mount.folder in _SYSTEM_FOLDERS
        and mount.type in ("emptyDir", "configMap", "secret")
        and not _may_be_filled(process, mount)
    ):
        message = f"hides all that the image has in {mount.folder}; use another folder, or a subPath"
        report.warn(mount.path / "mountPath", "hidden_files", message)
    if not mount.holds_keys:
        return
    files, part = mount.files, mount.body.get("subPath")
    if part and files is not None and not _is_among(posixpath.normpath(part), files):
        message = f"is no file of the volume, so an empty folder is mounted{did_you_mean(part, files)}"
        report.warn(mount.path / "subPath", "missing_file", message)
    elif (
        not part
        and re.search(r"\.(py|sh|ya?ml|json|toml|txt|cfg)$", mount.folder)
        and "subPathExpr" not in mount.body
        and f"{mount.folder}/" not in process.text
    ):
        message = f"becomes a folder, not a file; add subPath: {base_name(mount.folder)}"
        report.warn(mount.path / "mountPath", "missing_file", message)
    _advise_on_mode(process, mount, report)


def _advise_on_mode(process: Process, mount: Mount, report: Report) -> None:
    mode, security = mount.default_mode, process.security
    path, user = mount.volume_path / mount.type / "defaultMode", security.get("runAsUser")
    if any("mode" in item for item in mount.source.get("items", ())):
        return
    if mode in _MEANT_AS_OCTAL:
        report.warn(path, "file_mode", f"is decimal, and means the mode {mode:04o}; write 0{mode}")
    elif (user or security.get("runAsNonRoot")) and not mode & 0o004 and "fsGroup" not in security:
        # The files' group is root's, which is also that of a user whom the image does not know.
        if not mode & 0o040 or security.get("runAsGroup"):
            message = f"{mode:04o} lets only root read the files, and the container is not root; set fsGroup"
            report.warn(path, "file_mode", message)
    elif (
        mount.type == "secret"
        and mount.folder.startswith("/root/")
        and _KEY_FILE.search(mount.folder)
        and mode & 0o077
    ):
        message = f"{mode:04o} lets others read the key, so ssh refuses it; set it to 0600"
        report.warn(path, "file_mode", message)


def _advise_on_program(process: Process, word: str, is_run: bool, report: Report) -> None:
    if not (path := process.locate(word)):
        return
    mount = process.mount_at(path)
    if not mount or (mount.files is not None and not _is_among(mount.name_of(path), mount.files)):
        _advise_on_missing(process, path, mount, report)
    elif mount.type == "emptyDir" and not _may_be_filled(process, mount):
        message = (
            f"is an empty folder that hides the image's files, so {path} is not there; mount it elsewhere"
        )
        report.warn(mount.path / "mountPath", "hidden_files", message)
    elif mount.holds_keys and is_run:
        file = process.file(word)
        if not (file.mode if file else mount.default_mode) & 0o111:
            message = (
                f"leaves {path} without the right to be run, so it fails with permission denied; set it to "
                "0755, or put sh or python before the file"
            )
            report.warn(mount.volume_path / mount.type / "defaultMode", "not_executable", message)
        elif file and file.text and word == process.words[0]:
            _advise_on_first_line(process, path, file.text, report)


def _advise_on_first_line(process: Process, path: str, text: str, report: Report) -> None:
    if not text.startswith("#!") and "command" in process.container:
        message = (
            f"runs {path}, which fails with exec format error as it does not begin with #!; add that line"
        )
        report.warn(process.command_path, "not_executable", message)
    elif text.partition("\n")[0].endswith("\r"):
        message = f"runs {path}, whose Windows line ends spoil its #! line; save it with LF"
        report.warn(process.command_path, "line_endings", message)


def _advise_on_missing(process: Process, path: str, mount: Mount | None, report: Report) -> None:
    offered = [
        posixpath.normpath(f"{each.folder}/{'' if 'subPath' in each.body else name}")
        for each in process.mounts
        for name in each.files or ()
        if each.body.get("subPath", name) == name
    ]
    elsewhere = next((each for each in offered if base_name(each) == base_name(path) and each != path), None)
    if mount and not mount.body.get("subPath"):
        hint = f"; it is at {elsewhere}" if elsewhere else did_you_mean(path, offered)
        message = f"runs {path}, which the volume at {mount.folder} lacks"
        message += hint or "; a volume hides the image's files there"
        report.warn(process.command_path, "missing_file", message)
    elif not mount and elsewhere and posixpath.dirname(elsewhere) not in process.text:
        message = f"runs {path}, but the ConfigMap's {base_name(path)} is mounted at {elsewhere}"
        report.warn(process.command_path, "missing_file", message)


def _is_among(name: str, files: Collection[str]) -> bool:
    return name == "." or name in files or any(each.startswith(f"{name}/") for each in files)


def _may_be_filled(process: Process, mount: Mount) -> bool:
    """By another container, a hook, the image's entrypoint or an earlier command."""
    if len(process.commands) > 1 or "lifecycle" in process.container or "command" not in process.container:
        return True
    return any(
        use["name"] == mount.body["name"]
        for container in containers_of(process.pod)
        if container is not process.container
        for use in container.get("volumeMounts", ())
    )


def _outputs(process: Process) -> Iterator[str]:
    for _, text in process.scripts:
        yield from read_script(text).written[:100]
    if not any(mount.is_read_only for mount in process.mounts) and not process.security.get(
        "readOnlyRootFilesystem"
    ):
        return
    for words in process.commands:
        if words[0] in _WRITES_ITS_ARGUMENTS and "||" not in process.text:
            # `mkdir -p` of a folder that exists writes nothing.
            there = [mount.folder for mount in process.mounts] if words[0] == "mkdir" else []
            yield from (word for word in words[1:] if "/" in word and word.rstrip("/") not in there)
        elif words[0] in ("cp", "mv"):
            yield words[-1]
        for word, following in zip(words, [*words[1:], ""], strict=True):
            option, _, value = word.partition("=")
            if _OUTPUT_OPTION.fullmatch(option) and "/" in (value := value or following):
                yield value
    for name, folder in process.own_variables.items():
        if folder and _OUTPUT_VARIABLE.fullmatch(name):
            yield folder


def _advise_on_read_only_root(process: Process, report: Report) -> None:
    paths = [path for word in _outputs(process) if (path := process.locate(word))]
    # Python falls back on the working folder.
    if (
        _NEEDS_TEMPORARY_FILES.search(process.text)
        and "TMPDIR" not in process.own_variables
        and not (process.mount_at(process.locate(".")) or CODE.read(process.plan.metadata))
        and not process.mount_at("/var/tmp")
    ):
        paths.append("/tmp")
    for path in paths:
        if not process.mount_at(path) and not path.startswith(("/dev/", "/proc/")):
            message = f"leaves nowhere to write {path}; mount an emptyDir there"
            report.warn(process.path / "securityContext" / "readOnlyRootFilesystem", "read_only", message)
