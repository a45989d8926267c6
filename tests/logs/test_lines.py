import random

import pytest

from jobsvc.jobs.logs.lines import NotALogError, Position, Writer, after, format_time, parse, parse_time

T1, T2 = b"2026-03-01T10:00:01.000000005Z ", b"2026-03-01T10:00:02.000000000Z "


def text_of(batches, timestamps=False):
    writer = Writer(timestamps=timestamps)
    return b"".join(writer.text(batch) for batch in batches)


@pytest.mark.parametrize(
    ("sent", "served"),
    [
        pytest.param(T1 + b"a\n" + T2 + b"b", b"a\nb", id="no last newline"),
        pytest.param(T1 + b"\n" + T2 + b"  b \n", b"\n  b \n", id="blank lines and spaces"),
        pytest.param(T1 + b"1%\r2%\r\n", b"1%\r2%\r\n", id="progress bar"),
        pytest.param(T1 + b"\xff\0\n", b"\xff\0\n", id="not text"),
        pytest.param(T1 + T2 + b"a\n", T2 + b"a\n", id="the job prints times itself"),
        pytest.param(b"end of a long line\n" + T1 + b"a\n", b"a\n", id="begins within a line"),
        pytest.param(b"", b"", id="empty"),
    ],
)
@pytest.mark.parametrize("chunk", [40, 1000])
def test_the_containers_bytes_come_back_unchanged(sent, served, chunk):
    assert text_of(parse(sent[n : n + chunk] for n in range(0, len(sent), chunk))) == served


@pytest.mark.parametrize(
    "sent",
    [
        b"unable to retrieve container logs for containerd://0123456789abcdef",
        b"short",
        T1 + b"a\nfailed to create fsnotify watcher: too many open files",
    ],
)
def test_the_kubelets_own_words_are_not_a_log(sent):
    with pytest.raises(NotALogError):
        list(parse([sent]))


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("2026-03-01T10:00:01Z", "2026-03-01T10:00:01.000000000Z"),
        ("2026-03-01T10:00:01.5Z", "2026-03-01T10:00:01.500000000Z"),
        ("2026-03-01T18:00:01.123456789+08:00", "2026-03-01T10:00:01.123456789Z"),
    ],
)
def test_times_are_shown_in_utc_and_sort_as_text(given, shown):
    assert format_time(parse_time(given)) == shown


def test_lines_stamped_alike_or_out_of_order_get_rising_times():
    (batch,) = parse([T2 + b"a\n" + T2 + b"b\n" + T1 + b"c\n"])

    assert [piece.at - batch[0].at for piece in batch] == [0, 1, 2]


@pytest.mark.parametrize("seed", range(50))
def test_a_log_read_in_two_goes_has_no_repeat_and_no_hole(seed):
    chance = random.Random(seed)
    lines = [b"x" * chance.choice([0, 1, 30, 300]) + b"%d\n" % n for n in range(20)]
    sent = b"".join(chance.choice([T1, T2]) + line for line in lines)
    size = chance.randint(1, 200)
    batches = list(parse(sent[n : n + size] for n in range(0, len(sent), size)))
    first = batches[: chance.randint(0, len(batches))]

    rest = after(first[-1][-1].end if first else Position(), parse([sent]))

    assert text_of([*first, *rest]) == b"".join(lines)
