"""The service's image, built from the Dockerfile with buildah, and a stand-in for its stores' images.

Nothing comes from a registry: Debian takes the place of each official image. Building needs root.
"""

import hashlib
import shutil
import tempfile
import tomllib
from functools import partial
from pathlib import Path

from sandbox import REPOSITORY, images, programs, say
from sandbox.images import Image
from sandbox.programs import run

SERVICE = "sandbox.local/jobsvc:1"
STORES = "sandbox.local/stores:1"

BASE_DEBIAN = ("python3", "python-is-python3", "python3-pip")
NOT_IN_SLIM_IMAGES = ("usr/share/doc", "usr/share/locale", "usr/share/man", "var/lib/apt/lists")
STORES_DEBIAN = ("postgresql-15", "redis-server")
# The user that the official images of PostgreSQL and Redis both have.
STORES_USER = 999


def why_no_build() -> str | None:
    return None if shutil.which("buildah") else "building the image needs buildah on PATH"


def archive() -> Path:
    """The image as `docker save` would write it. It is built again when a file that goes into it changes."""
    base, wheels = _base(), _wheels()
    recipe = (base.name, wheels.name, _digest_of_sources())
    return programs.cached("service", recipe, partial(_build, base, wheels)) / "image.tar"


def stores() -> Image:
    base = _base()
    files = programs.cached("stores", (base.name, STORES_DEBIAN), partial(_build_stores, base))
    return Image(STORES, files, ("bash",))


def _base() -> Path:
    def build(root: Path) -> None:
        images.debootstrap(BASE_DEBIAN, root)
        for folder in NOT_IN_SLIM_IMAGES:
            shutil.rmtree(root / folder)

    return programs.cached("base", (images.DEBIAN_RELEASE, BASE_DEBIAN), build)


def _wheels() -> Path:
    requirements = REPOSITORY / "requirements.txt"
    builders = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["build-system"]["requires"]

    def download(folder: Path) -> None:
        images.pip("download", "--dest", folder, "--no-deps", "--requirement", requirements)
        images.pip("download", "--dest", folder, *builders)

    return programs.cached("wheels", (images.DEBIAN_PYTHON, requirements.read_text(), builders), download)


def _digest_of_sources() -> str:
    rules = (REPOSITORY / ".dockerignore").read_text().split()
    digest = hashlib.sha256()
    for name in ["Dockerfile", *(rule[1:] for rule in rules if rule.startswith("!"))]:
        for file in sorted([REPOSITORY / name, *(REPOSITORY / name).rglob("*")]):
            if file.is_file() and "__pycache__" not in file.parts:
                digest.update(bytes(file.relative_to(REPOSITORY)) + b"\0" + file.read_bytes())
    return digest.hexdigest()


def _build(base: Path, wheels: Path, folder: Path) -> None:
    say(f"Building {SERVICE} from the Dockerfile")
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "pip.conf").write_text("[global]\nno-index = true\nfind-links = /wheels\n")

        def buildah(*arguments: str | Path) -> str:
            # Its mounts end with it, and the build has no network. The machine's own images stay as they are.
            return run(
                *("unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"),
                "buildah",
                *(f"--root={scratch}/root", f"--runroot={scratch}/run", "--storage-driver=overlay"),
                *arguments,
                env={"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "TMPDIR": scratch},
                umask=0o022,
            )

        buildah("from", "--name=base", "scratch")
        buildah("add", "base", base, "/")
        buildah("config", "--env", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "base")
        buildah("commit", "base", "localhost/base")
        buildah(
            *("build", "--isolation=chroot", "--from=localhost/base", "--pull-never", f"--tag={SERVICE}"),
            *(f"--volume={wheels}:/wheels:ro", f"--volume={scratch}/pip.conf:/etc/pip.conf:ro", REPOSITORY),
        )
        buildah("push", SERVICE, f"docker-archive:{folder}/image.tar:{SERVICE}")
    # Each takes half a gigabyte.
    for finished in programs.cache().glob("service-*.done"):
        finished.unlink()
        shutil.rmtree(finished.with_suffix(""), ignore_errors=True)


def _build_stores(base: Path, root: Path) -> None:
    """Like the official images, it has the programs on PATH and their user, but it has no entry point."""
    say(f"Building {STORES}")
    run("cp", "--archive", f"{base}/.", root)
    with tempfile.TemporaryDirectory() as downloads:
        apt = ("apt-get", f"-oDir={root}", f"-oDir::Cache::Archives={downloads}", "-oAPT::Sandbox::User=")
        run(*apt, "update")
        run(*apt, "install", "--download-only", "--yes", "--no-install-recommends", *STORES_DEBIAN)
        for package in Path(downloads).glob("*.deb"):
            # Unlike `dpkg --extract`, this keeps /lib a link to /usr/lib.
            unpack = 'dpkg --fsys-tarfile "$0" | tar --extract --keep-directory-symlink --directory "$1"'
            run("sh", "-c", unpack, package, root)
    for program in root.glob("usr/lib/postgresql/*/bin/*"):
        (root / "usr/local/bin" / program.name).symlink_to("/" / program.relative_to(root))
    run("chroot", root, "/usr/sbin/useradd", "--system", f"--uid={STORES_USER}", "postgres")


if __name__ == "__main__":
    archive()
    stores()
