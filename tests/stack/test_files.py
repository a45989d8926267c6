"""`jobsvc volume` and `jobsvc cp`, on real pods."""

import hashlib
import io
import json
import os
import random
import tarfile
from contextlib import suppress

import psutil
import pytest

from jobsvc.client import Client, CopyError
from jobsvc.client.files import PART_BYTES
from sandbox.waiting import wait_for
from tests.archives import write
from tests.manifests import BUSYBOX, UNTIL_STOPPED
from tests.portal.browsing import Browsing
from tests.stack.test_command import Shell
from tests.team import PATIENCE, Team

MIB = 1024 * 1024
# Smaller by default, to keep CI short, yet more than any process may grow by.
LARGE_MIB = 1024 if os.environ.get("JOBSVC_FULL_SIZE") else 160
ODD_NAME = "-a 'b' $(id) \"é\"\n<b>*.txt"


def member_token(team, name, role="submitter"):
    return team.http.post("tokens", json={"name": name, "role": role}).json()["token"]


@pytest.fixture(scope="module")
def token(module_team):
    module_team.http.post("volumes", json={"name": "data", "size": "4Gi"}).raise_for_status()
    return member_token(module_team, "engineer")


@pytest.fixture
def jobsvc(stack, module_team, token, tmp_path):
    return Shell(tmp_path, url=stack.url, token=token, tenant=module_team.name)


@pytest.fixture
def client(stack, module_team, token):
    with Client(stack.url, token, module_team.name) as client:
        yield client


def write_noise(path, mebibytes):
    block = random.Random(1).randbytes(MIB)
    with path.open("wb") as file:
        for number in range(mebibytes):
            file.write(number.to_bytes(8) + block[8:])


def digest(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def tree(folder):
    def describe(path):
        if path.is_symlink():
            return path.readlink()
        return path.is_dir() or (digest(path), os.access(path, os.X_OK))

    return {path.relative_to(folder): describe(path) for path in folder.rglob("*")}


def on_disk(team, volume):
    claim = team.stack.kube.get(f"/api/v1/namespaces/{team.namespace}/persistentvolumeclaims/{volume}")
    return team.stack.control_plane.folder / "volumes" / claim["spec"]["volumeName"]


def test_a_folder_goes_there_and_back_unchanged_however_often(jobsvc, module_team):
    source = jobsvc.folder / "set"
    (source / "deep/er/empty").mkdir(parents=True)
    for number in range(520):
        (source / f"deep/{number}.txt").write_text(str(number))
    (source / ODD_NAME).write_bytes(bytes(range(256)))
    (source / "nothing").touch()
    (source / "run.sh").touch(0o755)
    (source / "latest").symlink_to("deep")
    write_noise(source / "deep/er/large.bin", 9)

    for _ in range(2):
        jobsvc("cp set volume/data:sets/one")
        assert "Copied and verified 524 files, 9.4 MB" in jobsvc.said
        jobsvc("cp volume/data:sets/one back")
        assert "Copied and verified 524 files, 9.4 MB" in jobsvc.said

    assert tree(on_disk(module_team, "data") / "sets/one") == tree(source) == tree(jobsvc.folder / "back")
    listed = json.loads(jobsvc("files volume/data:sets/one -o json"))
    assert [(each["name"], each["type"]) for each in listed[:3]] == [
        (ODD_NAME, "file"),
        ("deep", "folder"),
        ("latest", "link"),
    ]
    first = module_team.http.get("volumes/data/files", params={"path": "sets/one/deep", "limit": 500}).json()
    assert len(module_team.http.get(first["next"]).json()["results"]) == 21


def test_a_file_lands_in_a_folder_or_under_the_name_given(client, module_team, tmp_path):
    (tmp_path / "a.txt").write_text("a")

    for target in ("land/", "land/b.txt", "land/in/", "land/in"):
        client.files.upload(tmp_path / "a.txt", f"volume/data:{target}")
    client.files.download("volume/data:land", f"{tmp_path}/")

    assert sorted(map(str, tree(tmp_path / "land"))) == ["a.txt", "b.txt", "in", "in/a.txt"]
    assert module_team.http.get("volumes/data/files/content", params={"path": "land/b.txt"}).text == "a"


def test_a_large_file_goes_there_and_back_in_bounded_memory(jobsvc, stack):
    def growth_during(line):
        """Of the command and the service's processes, in bytes."""
        roots = [psutil.Process(each.pid) for each in stack.services.values()]
        before = {each: each.memory_info().rss for root in roots for each in (root, *root.children(True))}
        command = jobsvc.start(line)
        before[psutil.Process(command.pid)] = at_rest
        peaks = dict(before)

        def has_ended():
            for process in peaks:
                with suppress(psutil.Error):
                    peaks[process] = max(peaks[process], process.memory_info().rss)
            return command.poll() is not None

        wait_for(has_ended, 2 * PATIENCE, "the copy")
        jobsvc.finish(command)
        return max(peaks[process] - before[process] for process in peaks)

    # Less than the command takes to start.
    at_rest = 30 * MIB
    write_noise(jobsvc.folder / "big.bin", LARGE_MIB)

    growths = [growth_during("cp big.bin volume/data:"), growth_during("cp volume/data:big.bin back.bin")]

    assert digest(jobsvc.folder / "back.bin") == digest(jobsvc.folder / "big.bin")
    assert max(growths) < 100 * 10**6
    for file in jobsvc.folder.glob("*.bin"):
        file.unlink()


def test_a_broken_copy_says_so_keeps_the_old_file_and_can_be_run_again(jobsvc, module_team, stack):
    local, folder = jobsvc.folder / "model.pt", on_disk(module_team, "data") / "broken"
    folder.mkdir()
    (folder / "model.pt").write_text("old")
    write_noise(local, 8 * PART_BYTES // MIB)

    upload = jobsvc.start("cp model.pt volume/data:broken/")
    wait_for(lambda: list(folder.glob(".jobsvc-partial-*")), PATIENCE, "the first part")
    upload.kill()
    upload.communicate()
    assert (folder / "model.pt").read_text() == "old"
    jobsvc("cp model.pt volume/data:broken/")
    assert tree(folder) == {local.relative_to(jobsvc.folder): (digest(local), False)}

    (jobsvc.folder / "back.pt").write_text("old")
    download = jobsvc.start("cp volume/data:broken/model.pt back.pt")
    wait_for(lambda: list(jobsvc.folder.glob(".jobsvc-partial-*/file")), PATIENCE, "the first bytes")
    stack.services["web"].kill()
    jobsvc.finish(download, 1)
    assert "The connection broke" in jobsvc.said
    assert "Run the command again" in jobsvc.said
    assert (jobsvc.folder / "back.pt").read_text() == "old"
    stack.restore()
    jobsvc("cp volume/data:broken/model.pt back.pt")
    assert digest(jobsvc.folder / "back.pt") == digest(local)
    assert not list(jobsvc.folder.glob(".jobsvc-partial-*"))


@pytest.mark.parametrize(("path", "subject"), [("changing/model.pt", "it"), ("changing", "model.pt")])
def test_a_file_that_changes_while_it_is_read_is_not_delivered(client, module_team, tmp_path, path, subject):
    (folder := on_disk(module_team, "data") / "changing").mkdir(exist_ok=True)
    write_noise(changing := folder / "model.pt", 96)

    with pytest.raises(CopyError, match=f"{subject} changed meanwhile"):
        client.files.download(f"volume/data:{path}", tmp_path, on_progress=lambda *_: changing.touch())

    assert list(tmp_path.iterdir()) == []


def test_a_file_that_becomes_small_during_its_folders_upload_is_still_sent(client, module_team, tmp_path):
    write_noise(rotated := tmp_path / "train.log", 3)

    def rotate(done, total):
        if not done:
            rotated.write_text("new")

    client.files.upload(f"{tmp_path}/", "volume/data:rotated", on_progress=rotate)

    assert (on_disk(module_team, "data") / "rotated/train.log").read_text() == "new"


def test_nothing_is_written_or_read_outside_the_target(jobsvc, module_team):
    volume = on_disk(module_team, "data")
    for name in ("guarded", "elsewhere"):
        (volume / name).mkdir()
    (volume / "guarded/sub").symlink_to("../elsewhere")
    (volume / "guarded/etc").symlink_to("/etc")
    (jobsvc.folder / "up/sub").mkdir(parents=True)
    (jobsvc.folder / "up/sub/file").touch()
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("../elsewhere/file"))

    jobsvc("cp up/ volume/data:guarded", 1)
    assert "link that is not followed" in jobsvc.said
    refused = module_team.http.post(
        "volumes/data/files", params={"path": "guarded"}, content=packed.getvalue()
    )
    assert "outside the folder" in refused.json()["detail"]
    assert list((volume / "elsewhere").iterdir()) == []
    jobsvc("cp volume/data:guarded/etc/passwd .", 1)
    jobsvc("cp volume/data:guarded down")
    assert "etc was left out" in jobsvc.said
    assert list((jobsvc.folder / "down").iterdir()) == []
    jobsvc("cp volume/data:absent .", 1)
    assert "data has nothing at 'absent'" in jobsvc.said


def test_what_is_in_a_copys_way_is_named(jobsvc, module_team):
    there = write(on_disk(module_team, "data") / "clash", {"folder/a": "", "file": ""})
    (there / "latest").symlink_to("/ckpt/run2")
    write(jobsvc.folder, {"one/folder": "", "two/file/a": ""})

    for line, cause in {
        "one/ volume/data:clash": "A folder is in the way at 'clash/folder'",
        "two/ volume/data:clash": "A file is in the way at 'clash/file'",
        "volume/data:clash/latest/model.pt .": "a link to '/ckpt/run2'",
        "volume/data:clash/latest .": "a link to '/ckpt/run2'",
        "volume/data:clash/folder/b/c .": "has nothing at",
        "one/folder volume/data:~/": "stands for no home folder",
    }.items():
        jobsvc(f"cp {line}", 1)
        assert cause in jobsvc.said


def test_a_jobs_files_are_fetched_while_it_runs_and_after_and_its_volume_is_then_deleted(
    jobsvc, client, module_team
):
    jobsvc("volume create ckpt --size 1Gi")
    script = "umask 077; mkdir /ckpt/run; echo weights > /ckpt/run/model.pt; echo scratch > /tmp/note"
    script += f"; echo up; {UNTIL_STOPPED}"
    jobsvc(f"submit pytorch --name train --image {BUSYBOX} -d ckpt:/ckpt -- sh -c '{script}'")
    job = client.get("train").raw
    wait_for(
        lambda: module_team.until(job, state="running") and "up" in module_team.log(job),
        PATIENCE,
        "the files",
    )
    teammate = Shell(jobsvc.folder, url=client.url, token=member_token(module_team, "teammate"))

    jobsvc("cp train:/tmp/note .")
    teammate("cp train:/tmp/note theirs", 1)
    assert "Only token:engineer or a tenant admin" in teammate.said
    assert "train" in jobsvc("volume list")
    jobsvc("volume delete ckpt --yes", 1)
    assert "in use by train" in jobsvc.said
    client.wait(client.cancel("train"))
    jobsvc("cp train:/ckpt/run/model.pt .")
    jobsvc("cp train:/tmp/note .", 1)
    assert "its volumes are at /ckpt" in jobsvc.said
    assert {file.name: file.read_text() for file in jobsvc.folder.iterdir()} == {
        "note": "scratch\n",
        "model.pt": "weights\n",
    }

    jobsvc("volume grow ckpt --size 2Gi")
    (grown,) = module_team.http.get("audit", params={"action": "volume.grow", "subject": "ckpt"}).json()[
        "results"
    ]
    assert grown["detail"]["after"] == "2Gi"
    wait_for(lambda: client.volumes.get("ckpt").capacity == "2Gi", PATIENCE, "the volume to grow")
    folder = on_disk(module_team, "ckpt")
    jobsvc("volume delete ckpt", 2)
    jobsvc("volume delete ckpt --yes")
    wait_for(
        lambda: "ckpt" not in [each.name for each in client.volumes.list()] and not folder.exists(),
        PATIENCE,
        "its end",
    )


def test_the_portal_makes_browses_and_downloads(browser, client, module_team, tmp_path):
    (tmp_path / ODD_NAME).write_text("from the portal")
    client.files.upload(tmp_path / ODD_NAME, "volume/data:shown/")
    person = Browsing.new_member(browser, module_team, "submitter")
    person.log_in()

    person.follow("Volumes")
    person.page.get_by_label("Name", exact=True).fill("scratch")
    person.page.get_by_label("Size", exact=True).fill("10")
    person.press("Create volume")
    person.sees("Use a size of at least 1Mi")
    person.page.get_by_label("Size", exact=True).fill("1Gi")
    person.press("Create volume")
    person.sees("Created scratch.", "body")
    person.inspect()
    person.page.get_by_label("New size of scratch").fill("2Gi")
    person.press("Grow scratch")
    person.confirm("Grow")
    person.sees("is now 2Gi", "body")
    person.press("Delete scratch")
    person.confirm("Delete")
    person.sees("Deleted scratch.", "body")
    person.follow("Browse data")
    person.follow("shown/")
    person.sees("<b>*.txt")
    person.inspect()
    with person.page.expect_download() as download:
        person.page.locator(".item a.button").click()

    assert download.value.path().read_text() == "from the portal"
    assert person.errors == []
    person.page.context.close()


def test_under_the_restricted_level_a_new_tenant_copies_at_once_and_the_helper_goes_away(stack, tmp_path):
    team = Team(stack)
    team.admin.patch(f"{team.path}/policy", json={"pod_security": "restricted"}).raise_for_status()
    jobsvc = Shell(tmp_path, url=stack.url, token=team.token)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/file").write_text("kept")

    jobsvc("volume create safe --size 1Gi")
    jobsvc("cp in/ volume/safe:in")
    jobsvc("cp volume/safe:in out")

    assert (tmp_path / "out/file").read_text() == "kept"
    labels = stack.kube.get(f"/api/v1/namespaces/{team.namespace}")["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"
    assert len(stack.kube.pods(team.namespace)) == 1
    wait_for(lambda: not stack.kube.pods(team.namespace), PATIENCE, "the helper to go")
    team.close()
