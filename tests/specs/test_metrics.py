import math
import random
from itertools import pairwise

import pytest

from jobsvc.metrics.points import MAX_POINTS, Point, has_steps, restored, stored, thinned
from jobsvc.specs.metrics import LineReader, parse_names, step_among

LINES = {
    "equals": ("loss=0.25", {"loss": 0.25}),
    "colon and spaces": ("Epoch 3 - loss : 0.25 - acc: .5", {"loss": 0.25, "acc": 0.5}),
    "exponent and sign": ("loss=-1.5e-3,acc=+2", {"loss": -0.0015, "acc": 2}),
    "end of a sentence": ("The final loss: 0.25.", {"loss": 0.25}),
    "infinity": ("loss=-inf acc=Infinity", {"loss": -math.inf, "acc": math.inf}),
    "a tensor": ("loss=tensor(0.25, grad_fn=<Mean>)", {"loss": 0.25}),
    "a Python dict": ("{'loss': 0.25, 'val/loss': '1.5'}", {"loss": 0.25, "val/loss": 1.5}),
    "colours": ("\x1b[1mloss\x1b[0m: \x1b[32m0.25\x1b[0m", {"loss": 0.25}),
    "a progress bar": ("50%|## | 5/10 [00:01<00:01, 4.9it/s, loss=0.25]", {"loss": 0.25}),
    "the later of two": ("loss=1 loss=2", {"loss": 2}),
    "JSON": ('{"step": 7, "loss": 0.25, "acc": "0.5"}', {"step": 7, "loss": 0.25, "acc": 0.5}),
    "nested JSON": ('{"train": {"loss": 1}, "eval": {"loss": 2}}', {"eval.loss": 2}),
    "JSON after a prefix": ('INFO {"loss": 0.25}', {"loss": 0.25}),
    "a JSON logger's message": ('{"level": "info", "msg": "loss=0.25"}', {"loss": 0.25}),
    "JSON that is no number": ('{"loss": true, "acc": null, "val/loss": [1]}', {}),
    "a longer name": ("val_loss=1 train/loss=2 loss_scale=3 --loss=4", {}),
    "a word": ("loss: inference acc=nanny", {}),
    "no plain number": ("loss=1.2.3 loss=0,25 loss=0x1f loss=12:30 loss=1e5x", {}),
}


@pytest.mark.parametrize(("line", "values"), LINES.values(), ids=LINES)
def test_values_in_a_line(line, values):
    assert LineReader(["loss", "acc", "val/loss", "eval.loss"]).values_in(line) == values


@pytest.mark.parametrize("line", ["loss=nan", "loss: NaN", '{"loss": NaN}', '{"loss": "nan"}'])
def test_nan_is_a_value(line):
    assert math.isnan(LineReader(["loss"]).values_in(line)["loss"])


@pytest.mark.parametrize(
    ("line", "step"),
    [
        ("step=10/100", 10),
        ("step=1 global_step=501", 501),
        ("step=0.5", None),
        ("step=inf", None),
        ("", None),
    ],
)
def test_the_step_beside_a_value(line, step):
    assert step_among(LineReader(["loss"]).values_in(f"{line} loss=1")) == step


@pytest.mark.parametrize("text", ["val loss", "=cmd", "-loss", ",".join(f"m{n}" for n in range(21))])
def test_names_that_cannot_be_read(text):
    with pytest.raises(ValueError, match="must be"):
        parse_names(text)


@pytest.mark.parametrize("seed", range(5))
def test_a_long_series_keeps_its_ends_its_nan_and_an_even_spread(seed):
    rng = random.Random(seed)
    count = rng.randint(20_000, 40_000)
    broken, kept, number = rng.randint(2, count - 1), [], 0
    while number < count:
        numbers = range(number + 1, (number := min(number + rng.randint(1, 900), count)) + 1)
        kept += [Point((1, n, 0), n, None, math.nan if n == broken else 1 / n) for n in numbers]
        kept = restored(stored(thinned(kept)))
        assert len(kept) <= MAX_POINTS

    numbers = [point.number for point in kept]
    assert (numbers[0], numbers[-1], numbers) == (1, count, sorted(numbers))
    assert [point.number for point in kept if math.isnan(point.value)] == [broken]
    assert max(b - a for a, b in pairwise(numbers)) < count / 100


@pytest.mark.parametrize(("steps", "usable"), [([1, 5, 9], True), ([1, 5, 1], False), ([1, None], False)])
def test_steps_that_a_chart_can_follow(steps, usable):
    assert has_steps([Point((1, n, 0), n, step, 0.0) for n, step in enumerate(steps)]) == usable
