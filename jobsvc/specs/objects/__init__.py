"""The other objects in a job's file: its Services, claims and Secrets, and those that we do not create."""

from jobsvc.specs.findings import ROOT, Json

# Findings about the nth of a job's objects go under `objects[n]`.
OBJECTS = ROOT / "objects"
SERVICE, CLAIM, SECRET = "Service", "PersistentVolumeClaim", "Secret"


def name_of(obj: Json) -> str:
    """Of an object of any shape."""
    name = obj["metadata"].get("name") if isinstance(obj.get("metadata"), dict) else None
    return name if isinstance(name, str) else ""


def is_secret(obj: Json) -> bool:
    """Whatever else is wrong with it, so that its values are never kept."""
    return str(obj.get("kind")).lower() in ("secret", "secrets")


def is_core(obj: Json, kind: str) -> bool:
    return (obj.get("apiVersion"), obj.get("kind")) == ("v1", kind)


def without_values(obj: Json) -> Json:
    return {"kind": SECRET, "name": name_of(obj)} if is_secret(obj) else obj
