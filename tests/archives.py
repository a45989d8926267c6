"""Small folders and archives for tests."""

import io
import tarfile


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def entry(name, type=tarfile.REGTYPE, **fields):
    info = tarfile.TarInfo(name)
    info.type, info.mode = type, 0o755
    for field, value in fields.items():
        setattr(info, field, value)
    return info


def link(name, target):
    return entry(name, tarfile.SYMTYPE, linkname=target)


def archive(files, *entries):
    """`files` maps names to contents. The other entries follow them, and have none."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as tar:
        for name, content in files.items():
            tar.addfile(entry(name, size=len(content)), io.BytesIO(content))
        for each in entries:
            tar.addfile(each)
    return packed.getvalue()
