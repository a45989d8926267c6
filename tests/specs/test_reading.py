import json

import pytest
import yaml

from jobsvc.specs.findings import ROOT, InvalidJobError
from jobsvc.specs.reading import MAX_BYTES, MAX_DOCUMENTS, decode, read_documents
from jobsvc.specs.yaml_text import MAX_VALUES, dump_yaml

KUBECTL_SCALARS = {
    **dict.fromkeys(["yes", "on", "y", "Y", "True", "ON"], True),
    **dict.fromkeys(["no", "off", "n", "FALSE"], False),
    **dict.fromkeys(["~", "null", ""]),
    "0644": 420,
    "0o644": 420,
    "0x1F": 31,
    "0b11": 3,
    "089": 89,
    "1_000": 1000,
    "-7": -7,
    "2.0": 2,
    "1e3": 1000,
    "1e-4": 0.0001,
    ".5": 0.5,
    "12:30": "12:30",
    "2026-01-01": "2026-01-01",
    "1.2.3": "1.2.3",
    "1e999": "1e999",
    "yEs": "yEs",
    "=": "=",
    "'yes'": "yes",
    "!!str 1": "1",
}


def values(text):
    return [document.value for document in read_documents(text)]


@pytest.mark.parametrize(("written", "value"), KUBECTL_SCALARS.items(), ids=KUBECTL_SCALARS)
def test_scalars_read_as_in_kubectl(written, value):
    read = values(f"a: {written}")[0]["a"]
    assert (type(read), read) == (type(value), value)


@pytest.mark.parametrize("text", [*KUBECTL_SCALARS, "<<", ".nan", "a\n b \n", "\t", "é\x85"])
def test_dumped_text_stays_text(text):
    assert values(dump_yaml([{text: text}])) == [{text: text}]


def test_keys_become_text():
    assert values("{1: a, yes: b, 1.5: c}") == [{"1": "a", "true": "b", "1.5": "c"}]


def test_a_merge_overrides_only_the_keys_above_it():
    text = "x: &x {a: 1, b: 1}\nz: &z {b: 2, c: 2}\nm:\n  a: 0\n  <<: [*x, *z]\n  c: 0"
    assert values(text)[0]["m"] == {"a": 1, "b": 1, "c": 0}


def test_aliases_share_nothing():
    (document,) = values("a: &a {b: []}\nc: *a")
    document["a"]["b"].append(1)
    assert document["c"] == {"b": []}


ITEMS = [{"kind": "A", "note": "naïve 😀"}, {"kind": "B", "list": [1]}]
CLEAN = yaml.safe_dump_all(ITEMS, allow_unicode=True)
SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bom": "\ufeff" + CLEAN,
    "markers-and-comments": f"# a\n---\n---\n{CLEAN}...\n--- # b\n",
    "no-final-newline": CLEAN.rstrip(),
    "json-array": json.dumps(ITEMS),
    "json-with-tabs": json.dumps(ITEMS, indent="\t", ensure_ascii=False),
    "json-lines": "\n".join(map(json.dumps, ITEMS)),
    "json-documents": "\n---\n".join(json.dumps(item, ensure_ascii=False) for item in ITEMS),
    "flow-yaml": "[{kind: A, note: naïve 😀}, {kind: B, list: [1,]}]",
    "list": yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": ITEMS}),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_files_as_people_save_them(text):
    assert values(decode(text.encode())) == ITEMS


def test_punctuation_in_a_json_string_does_not_count_as_values():
    document = {"a": '\\"' + "," * (MAX_VALUES + 1)}
    assert values(json.dumps(document)) == [document]


def test_a_typed_list_gives_its_items_their_kind():
    text = "{apiVersion: batch/v1, kind: JobList, items: [{spec: {}}]}"
    assert values(text) == [{"apiVersion": "batch/v1", "kind": "Job", "spec": {}}]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
REFUSED = {
    "tab": ("a:\n\tb: 1", "tab", 2),
    "tab-after-a-value": ("a:\n  b: c\n\td: e", "tab", 3),
    "no-break-space": ("a:\n  b: 1\n\xa0\xa0c: 2", "invalid_character", 3),
    "no-break-space-after-a-key": ("a:\xa0b\nc: d", "invalid_character", 1),
    "duplicate": ("a: 1\nb: 2\na: 3", "duplicate_key", 3),
    "duplicate-once-read": ("1: a\n'1': b", "duplicate_key", 2),
    "duplicate-in-json": ('{\n\t"a": "\\ud83d\\ude00",\n\t"a": 2}', "duplicate_key", 3),
    "template-value": ("a: 1\nb: {{ .Values.b }}", "template", 2),
    "template-block": ("a: 1\n{{- if .b }}\nb: 2\n{{- end }}", "template", 2),
    "template-jinja": ("a: 1\n{% if b %}\nb: 2", "template", 2),
    "template-in-json": ('{"a":\n {{ b }} }', "template", 2),
    "colon-in-a-command": ("a: 1\nb: echo c: d", "syntax", 2),
    "cut-off-json": ('{"a":\n [1', "syntax", 2),
    "cycle": ("a: &a [*a]", "unknown_alias", 1),
    "anchor-of-another-document": ("a: &a 1\n---\nb: *a", "unknown_alias", 3),
    "python-tag": ("a: !!python/name:os.getcwd ''", "unknown_tag", 1),
    "nul": ("a: 1\nb: \x00", "invalid_character", 2),
    "control": ("é: 1\nb: \x1b", "invalid_character", 2),
    "escaped-nul": ('a: 1\nb: "\\0"', "invalid_character", 2),
    "surrogate": ('{"a":\n{"b": "\\ud800"}}', "invalid_character", 2),
    "surrogate-key": ('{"\\ud800": 1}', "invalid_character", 1),
    "nan": ("a: .nan", "invalid_number", 1),
    "infinity": ('{"a": Infinity}', "invalid_number", 1),
    "huge": ("a: 99999999999999999999", "invalid_number", 1),
    "huge-in-json": ('{"a": ' + "9" * 5000 + "}", "invalid_number", 1),
    "prose": ("hello", "not_a_manifest", 1),
    "alias-bomb": (BOMB, "too_large", 19),
    "long-alias": (f"a: &a {'x' * 400_000}\nb: [{'*a, ' * 99}]", "too_large", 2),
    "deep": ("a: " + "[" * 100_000, "too_deep", 1),
    "deep-json": ("[" * 100_000, "too_deep", None),
    "deep-by-aliases": (f"a: &a {'[' * 40}{']' * 40}\nb: {'[' * 40}*a{']' * 40}", "too_deep", None),
    "many-values": ("[" + "0," * MAX_VALUES + "0]", "too_large", None),
    "many-documents": ("[" + "{}," * MAX_DOCUMENTS + "{}]", "too_large", None),
    "many-json-lines": ("{}\n" * (MAX_DOCUMENTS + 1), "too_large", None),
    "large": ("é" * (MAX_BYTES // 2 + 1), "too_large", None),
}


@pytest.mark.parametrize(("text", "code", "line"), REFUSED.values(), ids=REFUSED)
def test_refusals_name_cause_and_line(text, code, line):
    with pytest.raises(InvalidJobError) as raised:
        read_documents(text)
    (error,) = raised.value.errors
    assert error.code == code
    assert error.message.startswith(f"line {line} " if line else "the file ")
    assert str(raised.value).encode()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("```yaml\na: 1\n```", "Markdown fence"),
        ('{\n// a\n"b": 1}', "no comments"),
        ('// a\n{\n"b": 1}', "no comments"),
    ],
)
def test_what_came_along_with_pasted_text_is_named(text, cause):
    with pytest.raises(InvalidJobError, match=cause):
        read_documents(text)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_are_named(encoding):
    with pytest.raises(InvalidJobError, match="save the file as UTF-8"):
        decode("a: é".encode(encoding))


@pytest.mark.parametrize(
    ("text", "position"),
    [
        ("z: 1\n---\na:\n  - x\n  - é: 1\n    b: 2", (6, 5)),
        ("z: 1\n---\nm: &m {b: 1}\na: [x, {<<: *m}]", (3, 8)),
        ("z: 1\n---\nm: 1\na: [x]", (4, 1)),
        ('{"z": 1}\n  {"a": [0,\n\t{"b": 2}]}', (3, 3)),
        ('[{"z": "\\ud83d\\ude00"},\n {"a": [0, {"b": 2}]}]', (2, 13)),
    ],
    ids=["yaml", "merged", "nearest", "json-lines", "json-array"],
)
def test_a_field_is_located(text, position):
    assert read_documents(text)[1].locate(ROOT / "a" / 1 / "b") == position
