import random
import tracemalloc

import pytest

from mms.transports.lines import LineFramer, Overlong

WIRE = "one\r\n\n \r\ntwo \u2028 東京\rstill two\nlast".encode()


def frame(framer, chunks):
    return [line for chunk in [*filter(None, chunks), b""] for line in framer.feed(chunk)]


@pytest.mark.parametrize("cut", range(len(WIRE) + 1))
def test_lines_end_only_at_a_line_feed_or_the_end(cut):
    lines = frame(LineFramer(1024), [WIRE[:cut], WIRE[cut:]])
    assert lines == [b"one", "two \u2028 東京\rstill two".encode(), b"last"]


def test_the_limit_is_exact_however_the_bytes_arrive():
    rng = random.Random(1)
    limit = 600
    for _ in range(500):
        sizes = rng.choices([1, limit - 1, limit, limit + 1, limit + 2, 4 * limit], k=4)
        lines = [rng.randbytes(size).hex()[:size].encode() for size in sizes]
        wire = b"".join(line + rng.choice([b"\n", b"\r\n"]) for line in lines)
        step = rng.choice([1, 7, limit + 1, limit + 2, len(wire)])
        chunks = [wire[at : at + step] for at in range(0, len(wire), step)]
        assert frame(LineFramer(limit), chunks) == [
            line if len(line) <= limit else Overlong(line[:256] + line[-256:]) for line in lines
        ]


def test_an_endless_line_is_not_held():
    framer, chunk = LineFramer(100_000), b"x" * 65536
    tracemalloc.start()
    try:
        assert not any(framer.feed(chunk) for _ in range(1000))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 500_000
