"""What the client sends of a folder, and what the service takes as an archive."""

import gzip
import io
import os
import random
import subprocess
import tarfile
from string import ascii_letters

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobsvc.client import JobsvcError
from jobsvc.client.packing import LeftOut, pack, scan
from jobsvc.specs import archives
from jobsvc.specs.archives import MIB, ArchiveError, examine
from tests.archives import archive, entry, link, write

FILE = {"train.py": b"print(1)"}
PEM = "-----BEGIN OPENSSH PRIVATE KEY-----\nabc"


def packed(folder, limit=MIB):
    return pack(scan(folder), limit, lambda done, total: None)


def sent(folder):
    return set(examine(io.BytesIO(packed(folder))).sizes)


def kept_by_git(folder):
    command = ["git", "ls-files", "-z", "--others", "--exclude-per-directory=.gitignore"]
    return set(subprocess.check_output(command, cwd=folder, text=True).split("\0")[:-1])


def test_gits_ignore_files_mean_what_they_mean_to_git(tmp_path):
    names = [
        "a.log",
        "keep.log",
        "out/x",
        "src/out",
        "src/b.log",
        "src/top",
        "top",
        "src/deep/c.tmp",
        "d/e/f.bin",
    ]
    write(tmp_path, dict.fromkeys([*names, "data/raw", "data/README", "#hash", "é.py"], "x"))
    rules = "# note\n*.log\n!keep.log\nout/\n/top\nd/**/*.bin\ndata/*\n!data/README\n\\#hash\n"
    write(tmp_path, {".gitignore": rules, "src/.gitignore": "!b.log\n*.tmp\n"})
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)

    for folder in (tmp_path, tmp_path / "src"):
        assert sent(folder) == kept_by_git(folder)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folders = ("", "data/", "data/a/", "pkg/", "pkg/data/", ".d/")
    names = ("m.py", "1.txt", "keep.txt", ".h", "b", "x y ", "[a]", "!n", "#c", "{p,q}", "A.PY")
    root = write(
        tmp_path_factory.mktemp("repository"), {folder + name: "" for folder in folders for name in names}
    )
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    return root


def assert_read_as_git_does(repository, top, nested=()):
    write(repository, {".gitignore": "\n".join([*top, "!/.gitignore"]), "pkg/.gitignore": "\n".join(nested)})
    assert set(scan(repository).contents.sizes) == kept_by_git(repository), (top, nested)


@pytest.mark.parametrize(
    "lines",
    [
        ["*", "!*/", "!*.py"],
        ["data/**", "!data/keep.txt"],
        ["data/**", "!data/**/", "!data/**/*.py"],
        ["data/**/"],
        ["data/", "!data/keep.txt"],
        ["/*", "!/pkg", "/pkg/*", "!/pkg/data"],
        ["[[:digit:]]*.txt"],
        ["b\\", "m.py"],
        ["/", "!", "//", " "],
    ],
)
def test_lists_of_what_to_keep_and_odd_lines_are_read_as_git_does(repository, lines):
    assert_read_as_git_does(repository, lines)


def test_any_mix_of_rules_is_read_as_git_does(repository):
    chance = random.Random(1)
    words = (
        *(
            "*",
            "*",
            "**",
            "**",
            "***",
            "data",
            "data",
            "pkg",
            "a",
            "b",
            "?",
            "*.py",
            "keep.txt",
            ".*",
            "*a*",
            "*.p**",
        ),
        *(
            "[a-d]*",
            "[!m]*",
            "[^m].py",
            "[[:upper:]]*",
            r"\[a]",
            r"x\ y\ ",
            "x y ",
            r"\!n",
            r"\#c",
            "#c",
            "{p,q}",
        ),
    )

    def line():
        body = "/".join(chance.choices(words, k=chance.choice((1, 1, 2, 3))))
        return (
            chance.choice(("", "", "!"))
            + chance.choice(("", "", "/"))
            + body
            + chance.choice(("", "", "/", " "))
        )

    for _ in range(300):
        assert_read_as_git_does(repository, [line() for _ in range(4)], [line() for _ in range(2)])


def test_a_submodule_has_only_its_own_gitignore(tmp_path):
    inner = {"lib/w.json": "", "lib/data/d.py": "", "lib/.gitignore": "*.o"}
    write(
        tmp_path,
        inner | {".gitignore": "*.json\ndata/", "a.json": "", "lib/a.o": "", "lib/.git": "gitdir: x"},
    )

    assert sent(tmp_path) == {*inner, ".gitignore"}


@pytest.mark.parametrize(
    ("ours", "brought_back"),
    [
        ("!data/small.csv", {"data/small.csv"}),
        ("!/data/*/*.csv", {"data/toy/a.csv"}),
        ("!data/**/*.csv", {"data/small.csv", "data/toy/a.csv"}),
        ("!data/toy/", {"data/toy/a.csv", "data/toy/b.bin"}),
        ("!*.csv", set()),
        ("data/\n!data/small.csv", set()),
    ],
)
def test_our_ignore_file_brings_back_what_it_spells_out_in_a_folder_that_git_ignores(
    tmp_path, ours, brought_back
):
    write(tmp_path, dict.fromkeys(["data/small.csv", "data/big.bin", "data/toy/a.csv", "data/toy/b.bin"], ""))
    write(tmp_path, FILE | {".gitignore": "data/\n.*ignore", ".jobsvcignore": ours})

    assert sent(tmp_path) == {"train.py", *brought_back}


@pytest.mark.parametrize(
    "gits", [{".gitignore": "data/**"}, {".gitignore": "data/\n*.csv"}, {"data/.gitignore": "*"}]
)
def test_a_folder_that_is_asked_for_comes_with_its_files_however_git_ignores_it(tmp_path, gits):
    write(tmp_path, gits | {"data/toy/a.csv": "", "data/b.csv": "", ".jobsvcignore": "!data/toy/\n.*ignore"})

    assert sent(tmp_path) == {"data/toy/a.csv"}


@pytest.mark.parametrize("rules", ["runs/", "runs/*", "runs/**", "e1", "*", "*\n!*/\n!*.py\nruns/"])
def test_the_other_rules_from_above_still_count_in_a_folder_that_is_itself_ignored(tmp_path, rules):
    write(tmp_path, {f"runs/e1/{name}": "" for name in ("t.py", "m.pt", "private.yaml")})
    write(tmp_path, {".git/info/exclude": "private.yaml", ".gitignore": f"*.pt\n{rules}"})

    assert sent(tmp_path / "runs/e1") == {"t.py"}


def test_our_ignore_file_counts_from_above_in_the_repository_too(tmp_path):
    write(tmp_path, {".git/HEAD": "", ".jobsvcignore": "*.npy", "pkg/big.npy": "", "pkg/m.py": ""})

    assert sent(tmp_path / "pkg") == {"m.py"}


def test_our_ignore_file_has_the_last_word_however_it_was_saved(tmp_path):
    write(tmp_path, FILE | {"notes.md": "", "config.local": "", ".gitignore": "*.local"})
    write(tmp_path, {".jobsvcignore": "\ufeffnotes.md\r\n!config.local\r\n.*ignore"})
    assert sent(tmp_path) == {"train.py", "config.local"}

    write(tmp_path, {".jobsvcignore": "notes.md".encode("utf-16")})
    with pytest.raises(JobsvcError, match="not UTF-8"):
        scan(tmp_path)


def test_credentials_and_environments_are_left_out_and_named(tmp_path):
    secret = [".env", "conf/.env.prod", "tls/server.key", "id_rsa", "deploy", "robot.json"]
    secret += [".docker/config.json", ".huggingface/token", ".cache/huggingface/token"]
    write(tmp_path, dict.fromkeys(secret, "x") | {"deploy": PEM, "robot.json": f'{{"private_key": "{PEM}"}}'})
    write(tmp_path, {".aws/config": "", ".git/HEAD": "", "py/pyvenv.cfg": "", "__pycache__/a.pyc": ""})
    kept = FILE | {".env.example": "", "env/cartpole.py": "", "keys.py": f"MARK = {PEM!r}", "ca.pem": ""}
    kept |= {".docker/Dockerfile": "", "model/config.json": "", "token": ""}
    kept[".jobsvcignore"] = "!ca.pem\n!conf/\n!*.key"
    write(tmp_path, kept)
    (tmp_path / "data").symlink_to(tmp_path.parent)
    os.mkfifo(tmp_path / "pipe")

    assert sent(tmp_path) == set(kept)
    assert scan(tmp_path).left_out == dict.fromkeys([*secret, ".aws"], LeftOut.CREDENTIAL) | {
        ".git": LeftOut.VERSION_CONTROL,
        "py": LeftOut.ENVIRONMENT,
        "data": LeftOut.LINK,
        "pipe": LeftOut.SPECIAL,
    }


def test_the_same_files_give_the_same_bytes_and_a_mode_is_a_change(tmp_path):
    one, other = (write(tmp_path / name, FILE | {"pkg/a.py": "a"}) for name in ("one", "other"))
    os.utime(other / "train.py", (0, 0))
    assert packed(one) == packed(other)

    (other / "train.py").chmod(0o755)
    assert packed(one) != packed(other)


@pytest.mark.parametrize("saved", [b"lr = 0.125", b"lr=1"])
def test_a_file_that_is_saved_after_the_scan_is_packed_whole(tmp_path, saved):
    (file := tmp_path / "train.py").write_text("lr = 0.1")
    folder = scan(tmp_path)
    file.write_bytes(saved)

    with tarfile.open(fileobj=io.BytesIO(pack(folder, MIB, lambda *_: None))) as packed:
        assert packed.extractfile("train.py").read() == saved


def test_a_folder_past_the_limit_names_its_largest_files(tmp_path):
    write(tmp_path, FILE | {"data/images.npy": os.urandom(2 * MIB), "model.bin": os.urandom(MIB)})

    with pytest.raises(ArchiveError, match=r"than 1 MiB .* data/images.npy \(2 MiB\), model.bin .* volume"):
        packed(tmp_path)


def test_a_folder_of_many_small_files_past_a_limit_is_named(tmp_path, monkeypatch):
    write(tmp_path, FILE | {f"shards/{number}": os.urandom(MIB // 10) for number in range(12)})

    with pytest.raises(ArchiveError, match=r"than 1 MiB .* Most of it is in shards/\."):
        packed(tmp_path)
    monkeypatch.setattr("jobsvc.client.packing.MAX_ENTRIES", 10)
    with pytest.raises(ArchiveError, match=r"files and folders\. Most of it is in shards/\."):
        scan(tmp_path)


@pytest.mark.parametrize("name", ["missing", "train.py", "empty"])
def test_what_is_no_folder_of_code_is_refused(name, tmp_path):
    (write(tmp_path, FILE) / "empty").mkdir()
    with pytest.raises(JobsvcError, match=name):
        scan(tmp_path / name)


REFUSED = {
    "up": ("unsafe_path", archive({"../x": b""})),
    "absolute": ("unsafe_path", archive({"/etc/x": b""})),
    "link up": ("unsafe_path", archive(FILE, link("a/b", "../../x"))),
    "absolute link": ("unsafe_path", archive(FILE, link("a", "/etc"))),
    "up from a link": ("unsafe_path", archive(FILE, link("here", "."), link("up", "here/.."))),
    "through a link": ("unsafe_path", archive(FILE, link("a", "."), entry("a/x"))),
    "over a link": ("unsafe_path", archive(FILE, link("a", "train.py"), entry("a"))),
    "hard link": ("unsafe_path", archive(FILE, entry("a", tarfile.LNKTYPE, linkname="../x"))),
    "device": ("not_a_file", archive(FILE, entry("a", tarfile.CHRTYPE))),
    "closed folder": ("closed_folder", archive(FILE, entry("a", tarfile.DIRTYPE, mode=0o555))),
    "long name": ("name_too_long", archive({"x" * 256: b""})),
    "huge header": ("too_large", archive(FILE, entry("a", pax_headers={"comment": "x" * MIB}))),
    "huge file": ("too_large", gzip.compress(entry("a", size=1024 * MIB).tobuf())),
    "endless padding": ("too_large", gzip.compress(gzip.decompress(archive(FILE)) + bytes(8 * MIB))),
    "global headers": (
        "not_an_archive",
        gzip.compress(tarfile.TarInfo.create_pax_global_header(dict.fromkeys(ascii_letters, "x")))
        + archive(FILE),
    ),
    "two archives": ("not_an_archive", archive(FILE) + archive({"../x": b""})),
    "cut short": ("not_an_archive", archive(FILE)[:-6]),
    "not compressed": ("not_an_archive", gzip.decompress(archive(FILE))),
    "nothing": ("not_an_archive", b""),
    "no file": ("empty", archive({}, entry("a", tarfile.DIRTYPE))),
}


@pytest.mark.parametrize("case", REFUSED)
def test_an_archive_that_escapes_or_expands_is_refused(case):
    code, data = REFUSED[case]
    with pytest.raises(ArchiveError) as refusal:
        examine(io.BytesIO(data))
    assert refusal.value.code == code


def test_folders_that_are_only_implied_count_as_entries(monkeypatch):
    monkeypatch.setattr(archives, "MAX_ENTRIES", 5)
    assert examine(io.BytesIO(archive({"a/b/c/d/e": b""})))
    with pytest.raises(ArchiveError, match="more than 5"):
        examine(io.BytesIO(archive({"a/b/c/d/e/f": b""})))


def test_what_tar_and_git_make_is_taken(tmp_path):
    write(tmp_path, FILE | {"pkg/" + "é" * 100: os.urandom(100_000)})
    (tmp_path / "pkg/up").symlink_to("../train.py")
    git = "git init -q && git add . && git archive --format=tar.gz $(git write-tree)"

    for command in ("tar -czf - .", "tar --format=posix -czf - .", git):
        data = subprocess.check_output(command, shell=True, cwd=tmp_path)
        assert examine(io.BytesIO(data)).sizes == {"train.py": 8, "pkg/" + "é" * 100: 100_000}


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.dictionaries(st.integers(0, 2047), st.integers(0, 255), min_size=1, max_size=4))
def test_a_damaged_archive_is_taken_or_refused_but_never_crashes(damage):
    tar = bytearray(gzip.decompress(archive({"é.py": b"x"}, link("a", "é.py"))))
    for place, value in damage.items():
        tar[place] = value
    try:
        assert examine(io.BytesIO(gzip.compress(tar, 1))).sizes
    except ArchiveError as refusal:
        assert str(refusal)  # noqa: PT017
