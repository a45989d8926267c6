"""The scripts that copy files, run by the helper's busybox and by the GNU tools of most jobs' images."""

import hashlib
import io
import os
import random
import re
import shutil
import subprocess
import tarfile
from itertools import pairwise

import pytest

from jobsvc.tenants.errors import UnavailableError
from jobsvc.volumes.files import scripts
from jobsvc.volumes.files.joining import joined
from jobsvc.volumes.files.reading import _entries
from jobsvc.volumes.files.writing import _repack
from sandbox import images

MIB = 1024 * 1024


@pytest.fixture(params=["busybox", "gnu"])
def start(request, tmp_path):
    tools = str(images.busybox().files / "bin") if request.param == "busybox" else os.defpath

    def start(script, path, *arguments):
        command = [shutil.which("sh", path=tools), "-c", script, "sh", "", f"./{path}", *map(str, arguments)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, **pipes, bufsize=0, cwd=tmp_path, env={"PATH": tools})

    return start


@pytest.fixture
def run(start):
    def run(script, path, *arguments, sent=b"", status=0):
        process = start(script, path, *arguments)
        output, errors = process.communicate(sent)
        assert process.returncode == status, errors
        return subprocess.CompletedProcess(script, status, output, errors)

    return run


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def opened(*pieces):
    return tarfile.open(fileobj=io.BytesIO(b"".join(joined(pieces))))


def test_a_file_has_its_name_only_after_its_last_part_and_a_part_may_come_twice(run, tmp_path):
    def send(offset, part, mode="", upload="u", status=0, sent=None):
        run(
            scripts.WRITE_PART,
            "new/-f x",
            "",
            upload,
            offset,
            sha256(part),
            mode,
            sent=sent or part,
            status=status,
        )

    send(0, b"abc")
    send(3, b"def", "644", sent=b"de", status=scripts.DAMAGED)
    send(3, b"def")
    send(3, b"def")
    send(6, b"g", "644", upload="other", status=scripts.PARTS_LOST)
    send(7, b"h", "644", status=scripts.PARTS_LOST)
    assert not (tmp_path / "new/-f x").exists()
    send(6, b"g", "755")

    assert [
        (file.name, file.read_bytes(), file.stat().st_mode & 0o777) for file in (tmp_path / "new").iterdir()
    ] == [("-f x", b"abcdefg", 0o755)]


def test_many_files_are_written_listed_and_read_whatever_their_names(run, tmp_path):
    name, theirs, ours = "-a 'b' $(id)\n*", io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=theirs, mode="w") as archive:
        file, link = tarfile.TarInfo(f"d/{name}"), tarfile.TarInfo("link")
        file.size, link.type, link.linkname = 2, tarfile.SYMTYPE, "d"
        archive.addfile(file, io.BytesIO(b"hi"))
        archive.addfile(link)
    theirs.seek(0)
    with tarfile.open(fileobj=theirs) as source, tarfile.open(fileobj=ours, mode="w") as target:
        _, digest = _repack(source, target)

    run(
        scripts.WRITE_MANY,
        "in",
        digest,
        "u",
        sent=ours.getvalue().replace(b"hi\0", b"ho\0"),
        status=scripts.DAMAGED,
    )
    assert list((tmp_path / "in").iterdir()) == []
    for _ in range(2):
        run(scripts.WRITE_MANY, "in", digest, "u", sent=ours.getvalue())

    listed = run(scripts.LIST, "in/link").stdout.removeprefix(b"folder\n")
    assert [(each.name, each.type, each.size) for each in _entries(iter([listed[:9], listed[9:]]))] == [
        (name, "file", 2)
    ]
    read = run(scripts.READ, f"in/d/{name}")
    assert (read.stdout[:11], read.stdout[-3:], read.stderr.decode()) == (
        b"file 2 644 ",
        b"\nhi",
        f"{sha256(b'hi')}  -\n",
    )
    read = run(scripts.READ, "in")
    packed = read.stdout.partition(b"\n")[2]
    with opened(packed) as archive:
        assert sorted(archive.getnames()) == [".", "./d", f"./d/{name}", "./link"]
    assert read.stderr.decode() == f"{sha256(packed)}  -\n"
    run(scripts.READ, "absent", status=scripts.MISSING)


def test_a_folder_of_large_and_small_files_is_one_archive_however_it_is_cut_into_pieces(run, tmp_path):
    chance, watched = random.Random(1), scripts.WATCHED_KIB * 1024
    names = ("-x", "a\\tb", "new\nline", "*", "ü" * 120, "d/e/f")
    files = {
        f"{name}{size}": bytes(size) if name == "*" else chance.randbytes(size)
        for name in names
        for size in (0, 512, watched, watched + 1)
    }
    files |= {f"d/{number:0200}": b"x" for number in range(1500)}  # GNU find needs several batches.
    (tmp_path / "d/e/empty").mkdir(parents=True)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)

    read = run(scripts.READ, "")

    packed = read.stdout.partition(b"\n")[2]
    assert read.stderr.decode() == f"{sha256(packed)}  -\n"
    cuts = [0, *sorted(chance.sample(range(len(packed)), 3000)), len(packed)]
    with opened(*(packed[start:end] for start, end in pairwise(cuts))) as archive:
        found = [(each.name[2:], archive.extractfile(each).read()) for each in archive if each.isfile()]
        assert sorted(found) == sorted(files.items())
        assert archive.getnames()[len(files) :] == [".", "./d", "./d/e", "./d/e/empty"]


def rewrite(file):
    with file.open("r+b") as stream:
        stream.write(b"x" * 8 * MIB)


def grow(file):
    os.truncate(file, 9 * MIB)


def shrink(file):
    os.truncate(file, 0)


def read_meanwhile(start, tmp_path, change):
    """Returns the archives and the errors. The change comes once a part of the large file has been read."""
    (tmp_path / "log").write_text("a")
    (tmp_path / "model.pt").write_bytes(bytes(8 * MIB))
    os.utime(tmp_path / "model.pt", (0, 0))
    process, begun = start(scripts.READ, ""), b""
    while len(begun) < MIB:
        piece = process.stdout.read(MIB)
        assert piece
        begun += piece
    change(tmp_path / "model.pt")
    rest, errors = process.communicate()
    return (begun + rest).partition(b"\n")[2], errors.decode().splitlines()


@pytest.mark.parametrize("change", [rewrite, grow, shrink])
def test_a_file_that_is_written_while_its_folder_is_read_fails_the_read_by_name(start, tmp_path, change):
    _, errors = read_meanwhile(start, tmp_path, change)

    assert errors[errors.index(scripts.READ_FAILED) - 1] == "model.pt changed meanwhile"


@pytest.mark.parametrize("size", [scripts.WATCHED_KIB * 1024, MIB])
def test_a_file_that_is_deleted_before_its_turn_fails_the_read_by_name(start, tmp_path, size):
    for number in range(20):
        (tmp_path / f"step-{number}").write_bytes(bytes(size))
    process = start(scripts.READ, "")
    process.stdout.readline()
    process.stdout.read(1)

    for file in tmp_path.iterdir():
        file.unlink()

    errors = process.communicate()[1].decode().splitlines()
    assert re.fullmatch(r"step-\d+ was deleted meanwhile", errors[errors.index(scripts.READ_FAILED) - 1])


def test_a_change_to_another_file_does_not_fail_the_read_of_a_folder(start, tmp_path):
    packed, errors = read_meanwhile(start, tmp_path, lambda file: file.with_name("log").write_text("ab"))

    assert errors == [f"{sha256(packed)}  -"]


def test_a_file_that_is_replaced_whole_is_never_read_as_a_mixture(start, tmp_path):
    def replace(file):
        file.with_name("next").write_bytes(b"x" * 8 * MIB)
        file.with_name("next").replace(file)

    packed, _ = read_meanwhile(start, tmp_path, replace)

    with opened(packed) as archive:
        assert archive.extractfile("./model.pt").read() == bytes(8 * MIB)


@pytest.mark.parametrize("sent", [b"x" * 512, tarfile.TarInfo("a").tobuf()[:100]])
def test_what_is_no_whole_archive_is_not_passed_on_as_one(sent):
    with pytest.raises(UnavailableError, match="the pod's tar"):
        list(joined([sent]))
