"""A container as it will run: its variables, its mounts and the commands that it starts."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from jobsvc.specs.advice.launch import Launch, read_launch
from jobsvc.specs.advice.mounts import File, Mount
from jobsvc.specs.advice.shell import MAX_SCRIPT, SHELLS, base_name, commands_in, inline_script, read_script
from jobsvc.specs.code import CODE, WORKSPACE
from jobsvc.specs.findings import FieldPath, Json
from jobsvc.specs.plan import Plan, Role
from jobsvc.specs.pods import command_line, command_path, containers_of, entries, main_container
from jobsvc.specs.trees import clone

VARIABLE = re.compile(r"\$\((\w+)\)|\$\{(\w+)\}|\$(\w+)")
# The Job controller sets this one, so no plan shows it.
INDEX_VARIABLE = "JOB_COMPLETION_INDEX"
SHARED_MEMORY = "/dev/shm"
# Rules compare commands, mounts and containers with each other. These keep that cheap whatever the input.
MAX_COMMANDS, MAX_WORDS, MAX_MOUNTS = 200, 500, 50


class Process:
    """Each part is worked out when a rule first asks, as most jobs give most rules nothing to look at."""

    def __init__(self, plan: Plan, role: Role, path: FieldPath, container: Json) -> None:
        self.plan, self.role, self.path, self.container = plan, role, path, container
        self.pod: Json = role.template["spec"]
        self.is_main = container is main_container(role)[1]
        self.words: list[str] = [*container.get("command", ()), *container.get("args", ())][:MAX_WORDS]
        self.line = command_line(container)
        # None where the value comes from elsewhere.
        self.own_variables: dict[str, str | None] = {
            each["name"]: None if "valueFrom" in each else each.get("value", "")
            for each in container.get("env", ())
        }

    @classmethod
    def main_of(cls, plan: Plan, role: Role) -> "Process":
        return cls(plan, role, *main_container(role))

    @property
    def command_path(self) -> FieldPath:
        return command_path(self.container, self.path)

    @property
    def security(self) -> Json:
        return {**self.pod.get("securityContext", {}), **self.container.get("securityContext", {})}

    @property
    def drives_others(self) -> bool:
        """A launcher only names the training command, which runs in the pods that serve it."""
        return not self.role.serves_others and any(role.serves_others for role in self.plan.roles)

    @cached_property
    def completed(self) -> Json:
        """The container of the role's last pod, with what its kind adds."""
        containers = containers_of(self.pod)
        # The other containers' variables and scripts would only take time to copy.
        slim = [each if each is self.container else _outline(each) for each in containers[:MAX_MOUNTS]]
        inits = len(self.pod.get("initContainers", ()))
        if len(containers) > MAX_MOUNTS:
            return self.container | {"envFrom": [{}]}
        spec = {"initContainers": slim[:inits], "containers": slim[inits:]}
        pod = clone({"metadata": {}, "spec": spec})
        self.role.complete_pod(pod, max(self.role.replicas - 1, 0))
        return next(each for each in containers_of(pod["spec"]) if each["name"] == self.container["name"])

    @cached_property
    def variables(self) -> dict[str, str | None]:
        """Its own and its kind's."""
        return {each["name"]: each.get("value") for each in self.completed.get("env", ())}

    def may_have(self, name: str) -> bool:
        """Whether Kubernetes may know the variable. It knows none of the image's."""
        if name in self.own_variables or name == INDEX_VARIABLE or "_SERVICE_" in name:
            return True
        return name in self.variables or self.may_import(name)

    def may_import(self, name: str) -> bool:
        for source in self.completed.get("envFrom", ())[:MAX_MOUNTS]:
            config_map = self._config_maps.get(source.get("configMapRef", {}).get("name"))
            if not config_map or name.removeprefix(source.get("prefix", "")) in config_map.get("data", ()):
                return True
        return False

    def sets(self, name: str) -> bool:
        """Whether a script may give the variable a value."""
        return (f"{name}=" in self.text or f"{name} in " in self.text) and name in self._assigned

    @cached_property
    def _assigned(self) -> set[str]:
        return set(re.findall(r"(?<![-\w$({])(\w++)(?:=| in )", self.text))

    def resolve(self, word: str) -> str:
        """With the values of the variables that are known, as the role's last pod has them."""

        def value(match: re.Match[str]) -> str:
            name = match[match.lastindex or 0]
            return match[0] if self.sets(name) else (self.variables.get(name) or match[0])[:200]

        return VARIABLE.sub(value, word) if "$" in word else word

    @cached_property
    def _config_maps(self) -> dict[str, Json]:
        return {each["metadata"]["name"]: each for each in self.plan.config_maps}

    @cached_property
    def mounts(self) -> list[Mount]:
        """The user's own, the innermost first. Shared memory, which most jobs mount, holds no files."""
        if all(each["mountPath"] == SHARED_MEMORY for each in self.container.get("volumeMounts", ())):
            return []
        listed = islice(entries(self.pod, "volumes", self.role.path / "spec"), 4 * MAX_MOUNTS)
        volumes = {volume["name"]: (path, volume) for path, volume in listed}
        mounts = [
            Mount(path, body, *volumes[body["name"]], self._config_maps)
            for path, body in islice(entries(self.container, "volumeMounts", self.path), MAX_MOUNTS)
            if body["name"] in volumes
        ]
        return sorted(mounts, key=lambda mount: -len(mount.folder))

    def locate(self, word: str) -> str:
        """The absolute path that a word names, or nothing where that is not known."""
        if re.search(r"[\s$*?`{~]", word) or not word:
            return ""
        if not word.startswith("/"):
            if not self._working_folder:
                return ""
            word = f"{self._working_folder}/{word}"
        path = posixpath.normpath(word)
        is_code = f"{path}/".startswith(f"{WORKSPACE}/") and CODE.read(self.plan.metadata)
        return "" if is_code else path

    @cached_property
    def _working_folder(self) -> str:
        moves = re.findall(r"\b(?:cd|pushd|-wdir|-wd) +([^\s;&]+)", self.line)
        if not moves:
            return str(self.container.get("workingDir", ""))
        # Only a script that begins with its one `cd` is in one folder throughout.
        is_first = len(moves) == 1 and re.search(r"-\w*c\s+(set -\w+[\s;&]+)?cd /", self.line)
        return moves[0] if is_first and "$" not in moves[0] else ""

    def mount_at(self, path: str) -> Mount | None:
        return next((mount for mount in self.mounts if mount.holds(path)), None) if path else None

    def file(self, word: str) -> File | None:
        mount = self.mount_at(path := self.locate(word))
        return (mount.files or {}).get(mount.name_of(path)) if mount else None

    @cached_property
    def scripts(self) -> list[tuple[str, str]]:
        """The shell and the text of its own script, and of those in the job's ConfigMaps that it runs."""
        scripts = [inline] if (inline := inline_script(self.words)) else []
        return scripts + self._script_files

    @cached_property
    def _script_files(self) -> list[tuple[str, str]]:
        return list(islice(self._find_script_files(), 5)) if self.plan.config_maps else []

    def _find_script_files(self) -> Iterator[tuple[str, str]]:
        for words in islice(commands_in(self.words), MAX_COMMANDS):
            shell = base_name(words[0]) if base_name(words[0]) in SHELLS else ""
            file = self.file(next((word for word in words[bool(shell) :] if word[:1] != "-"), ""))
            if file and file.text and len(file.text) <= MAX_SCRIPT:
                shebang = re.match(r"#! ?\S*/(?:env +)?(\w+)", file.text)
                if (shell := shell or (shebang[1] if shebang else "")) in SHELLS:
                    yield shell, file.text

    @cached_property
    def text(self) -> str:
        """All that it is known to run."""
        return "\n".join([self.line, *(text for _, text in self._script_files)])

    @cached_property
    def commands(self) -> list[Sequence[str]]:
        found = list(islice(commands_in(self.words), MAX_COMMANDS))
        for _, text in self._script_files:
            found += (each for words in read_script(text).commands for each in commands_in(words))
        return [words[:MAX_WORDS] for words in found[:MAX_COMMANDS]]

    @cached_property
    def launches(self) -> list[Launch]:
        """As they are written, with variables in their values."""
        if not any(word in self.text for word in ("run", "launch", "mpi", "deepspeed")):
            return []
        return [launch for words in self.commands if (launch := read_launch(words))]


def _outline(container: Json) -> Json:
    return {key: container[key] for key in ("name", "image")}
