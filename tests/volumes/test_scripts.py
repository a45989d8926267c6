"""The scripts that copy files, run by the helper's busybox and by the GNU tools of most jobs' images."""

import hashlib
import io
import os
import shutil
import subprocess
import tarfile

import pytest

from jobsvc.volumes.files import scripts
from jobsvc.volumes.files.reading import _entries
from jobsvc.volumes.files.writing import _repack
from sandbox import images


@pytest.fixture(params=["busybox", "gnu"])
def run(request, tmp_path):
    tools = str(images.busybox().files / "bin") if request.param == "busybox" else os.defpath

    def run(script, path, *arguments, sent=b"", status=0):
        command = [shutil.which("sh", path=tools), "-c", script, "sh", "", f"./{path}", *map(str, arguments)]
        done = subprocess.run(command, input=sent, capture_output=True, cwd=tmp_path, env={"PATH": tools})
        assert done.returncode == status, done.stderr
        return done

    return run


def sha256(data):
    return hashlib.sha256(data).hexdigest()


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
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        assert sorted(archive.getnames()) == [".", "./d", f"./d/{name}", "./link"]
    assert read.stderr.decode() == f"{sha256(packed)}  -\n"
    run(scripts.READ, "absent", status=scripts.MISSING)
