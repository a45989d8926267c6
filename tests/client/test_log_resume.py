from hypothesis import given, settings
from hypothesis import strategies as st

from jobsvc.client.logs import Place, split_lines

TEXTS = st.lists(st.sampled_from([b"", b" ", b"a", b"\r", b"\xff", "é".encode()]), max_size=5).map(b"".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(TEXTS, max_size=5), st.booleans(), st.booleans(), st.data())
def test_breaks_and_heartbeats_anywhere_leave_the_log_as_it_is(texts, ends_in_newline, timestamps, data):
    lines = [(b"T%d" % number, text + b"\n") for number, text in enumerate(texts)]
    lines += [] if ends_in_newline else [(b"T9", b"the end")]
    place, shown = Place(timestamps), b""
    for is_last in [False] * data.draw(st.integers(0, 3)) + [True]:
        later = [stamp + b" " + text for stamp, text in lines if stamp.decode() > place.after]
        body = b"".join(b"\n" * data.draw(st.booleans()) + line for line in later)
        body = body if is_last else body[: data.draw(st.integers(0, len(body)))]
        size = data.draw(st.integers(1, 9))
        shown += b"".join(place.read(body[at : at + size] for at in range(0, len(body), size)))
    assert shown == b"".join((stamp + b" ") * timestamps + text for stamp, text in lines)


def test_a_progress_bar_shows_before_its_line_ends():
    assert next(Place(False).read([b"T1 10%\r20%"])) == b"10%\r20%"


def test_a_line_that_does_not_come_again_is_not_joined_to_the_next():
    place = Place(False)
    assert b"".join([*place.read([b"T1 cut"]), *place.read([b"T2 next\n"])]) == b"cut\nnext\n"


def test_a_character_may_span_two_chunks():
    assert list(split_lines([b"a\xc3", b"\xa9\r\n\nb\xff"])) == ["aé\r", "", "b\ufffd"]
