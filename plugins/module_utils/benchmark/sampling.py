"""Time a piece of work several times, each time for long enough that starting it does not count."""

from __future__ import absolute_import, division, print_function

import timeit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable  # noqa: F401

SAMPLES = 7
_MOST_REPEATS = 1 << 19  # The compute kernel's sums stay exact up to twice this.


class WrongAnswer(Exception):
    pass


def rates(work, amount, seconds, check=None, warm_up=1):
    # type: (Callable[[int], None], float, float, Callable[[int], None] | None, int) -> list[float]
    """Samples of `amount` a second, of about `seconds` each.

    `work(n)` does `amount` n times over, and returns when that is done. `check(n)` follows each call, untimed.
    `warm_up` samples are thrown away first, while an idle device raises its clock.
    """

    def timed(repeats):
        # type: (int) -> float
        started = timeit.default_timer()
        work(repeats)
        taken = timeit.default_timer() - started
        if check:
            check(repeats)
        return max(taken, 1e-9)

    timed(1)  # A driver may put off compiling and allocating until the first use.
    repeats = 1
    taken = timed(repeats)
    while taken < seconds / 8 and repeats < _MOST_REPEATS:
        repeats = min(repeats * 8, _MOST_REPEATS)
        taken = timed(repeats)
    for _ in range(warm_up):
        repeats = min(max(int(repeats * seconds / taken), 1), _MOST_REPEATS)
        taken = timed(repeats)
    return [amount * repeats / timed(repeats) for _ in range(SAMPLES)]
