"""A download is whatever a pod chose to send, so it is trusted with nothing."""

import hashlib
import io
import os
import tarfile

import pytest

from jobsvc.client import CopyError
from jobsvc.client.unpacking import TRAILER_BYTES, Verified, save_file, save_folder


def sent(data, trailer=None):
    whole = data + (trailer or f"sha256 {hashlib.sha256(data).hexdigest()}").encode().ljust(
        TRAILER_BYTES, b"\0"
    )
    return Verified((whole[start : start + 700] for start in range(0, len(whole), 700)), lambda count: None)


def archive(*entries):
    """Each is a file's name, or a link's name, type and target."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for entry in entries:
            member = tarfile.TarInfo(entry if isinstance(entry, str) else entry[0])
            if not isinstance(entry, str):
                member.type, member.linkname = entry[1:]
            tar.addfile(member)
    return packed.getvalue()


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@pytest.mark.parametrize("trailer", ["sha256 00", "error The pod has stopped.", "junk"])
def test_what_is_not_verified_gets_no_name(trailer, tmp_path):
    with pytest.raises(CopyError):
        save_file(sent(b"x" * 5000, trailer), tmp_path / "file", 0o644)
    with pytest.raises(CopyError):
        save_folder(sent(archive("a", "b/c"), trailer), tmp_path / "folder")

    assert names(tmp_path) == []


@pytest.mark.parametrize("entry", ["../out", "a/../../out", ("copy", tarfile.LNKTYPE, "../out")])
def test_an_entry_outside_the_folder_ends_the_copy(entry, tmp_path):
    with pytest.raises(CopyError, match="outside the folder"):
        save_folder(sent(archive("fine", entry)), tmp_path / "in")

    assert names(tmp_path) == []


def test_links_stay_only_if_they_lead_to_somewhere_in_the_folder(tmp_path):
    links = {"up": "..", "here": ".", "round": "here/here/..", "d/near": "../file"}
    entries = ["file", *((name, tarfile.SYMTYPE, to) for name, to in links.items()), "up/through"]

    *_, left_out = save_folder(sent(archive(*entries)), tmp_path / "in")

    assert left_out == ["up", "round"]
    assert names(tmp_path) == ["in", "in/d", "in/d/near", "in/file", "in/here", "in/up", "in/up/through"]


def test_a_link_that_the_target_already_has_is_not_written_through(tmp_path):
    for name in ("in", "other"):
        (tmp_path / name).mkdir()
    (tmp_path / "in/sub").symlink_to("../other")

    with pytest.raises(CopyError, match="in the way"):
        save_folder(sent(archive("sub/file")), tmp_path / "in")

    assert names(tmp_path / "other") == []


def test_a_special_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")

    with pytest.raises(CopyError, match="not a plain file"):
        save_file(sent(b"x"), tmp_path / "pipe", 0o644)


def test_a_second_name_of_a_symbolic_link_is_one_too(tmp_path):
    entries = ("file", ("link", tarfile.SYMTYPE, "file"), ("twin", tarfile.LNKTYPE, "link"))

    assert save_folder(sent(archive(*entries)), tmp_path) == (1, 0, [])
    assert str((tmp_path / "twin").readlink()) == "file"
