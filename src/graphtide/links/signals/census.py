"""What is known of each node by itself: its degree, its side, and how busy it has been of late."""

from collections.abc import Callable

import numpy as np

from graphtide._core.arrays import Counts, Labels, Matrix, Rows, Times, Values
from graphtide._core.kernels import inner_kernel
from graphtide.depthlgp.state.current import Current, row_of
from graphtide.depthlgp.state.layered import with_room
from graphtide.links.signals.columns import S
from graphtide.links.signals.rows import time_at

# The columns of `Census.activity`. A trend counts a node's edges, each fading by a factor of e in
# one pace or in several, as of the node's own last edge.
_TREND, _SLOW_TREND, _FIRST, _LAST = range(4)
_DEGREE = -1
_SLOW = 5
_WITNESSES = 32
_LEAST_LEADERS = 1024
_TIME_SAMPLE = 1 << 18


def usual_pace(times: Times) -> float:
    """Return the time that counts as recent: that in which a fortieth of the edges came, of late.

    It is 0 if the times say nothing.
    """
    sample = times[:: 1 + len(times) // _TIME_SAMPLE]
    if not len(sample := sample[~np.isnan(sample)]):
        return 0.0
    first, earlier, late = np.quantile(sample, [0, 0.89, 0.99], method="lower")
    return float((late - earlier) / 4 or (late - first) / 40)


class Census:
    """Counts for each node, which follow the graph's changes at a cost that follows the change.

    Only edges from before ``until`` count.
    """

    def __init__(self, edges: Current, sides: Labels, pace: float, until: float = np.inf) -> None:
        self.pace, self.until, self.total_degree = pace, until, 0
        self._degrees, self._activity = np.zeros(0, np.int32), np.zeros((0, 4))
        self._leaders: dict[tuple[int, int, int], Rows] = {}
        self.update(edges, sides, np.arange(len(sides)))

    def update(self, edges: Current, sides: Labels, rows: Rows) -> None:
        """Count distinct ``rows`` again: at least all whose edges or side have changed."""
        before = {key: self._measure(key[0], leaders) for key, leaders in self._leaders.items()}
        self._degrees = with_room(self._degrees, len(sides))
        self._activity = with_room(self._activity, len(sides) if self.pace else 0)
        self.degrees, self.sides = self._degrees[: len(sides)], sides
        self.total_degree -= int(self._degrees[rows].sum())
        _count(edges, rows, self.pace, self.until, self._degrees, self._activity)
        self.total_degree += int(self._degrees[rows].sum())
        for key, values in before.items():
            leaders = self._leaders.pop(key)
            if (self._measure(key[0], leaders) >= values).all():  # Or else anyone may lead now.
                self._leaders[key] = self._best(*key, np.union1d(leaders, rows))
        self._popular: dict[tuple[int, int], Rows] = {}
        self.now = self._now() if self.pace else 0.0

    def _now(self) -> float:
        """Return the latest time since which many nodes have had an edge.

        So an edge with a wrong date, far ahead, does not make all others look old.
        """
        latest = self._measure(_LAST, self._leading(_LAST, 0, _LEAST_LEADERS))
        latest = latest[np.isfinite(latest)]
        return float(latest[min(_WITNESSES, len(latest) // 20)]) if len(latest) else 0.0

    def _measure(self, measure: int, rows: Rows) -> Values:
        """Return values whose order does not depend on the present time."""
        if measure == _DEGREE:
            return self._degrees[rows].astype(np.float64)
        last: Times = self._activity[rows, _LAST]
        if measure == _LAST:
            return last
        pace = self.pace * (_SLOW if measure == _SLOW_TREND else 1)
        return np.asarray(np.log(np.maximum(self._activity[rows, measure], 1)) + last / pace)

    def _best(self, measure: int, side: int, count: int, rows: Rows) -> Rows:
        """Return the best of sorted rows, in order. Ties go to the earlier row."""
        rows = rows[(self._degrees[rows] > 0) & ((self.sides[rows] == side) | (side == 0))]
        values = -self._measure(measure, rows)
        if len(rows) > count:
            kept = values <= np.partition(values, count)[count]
            rows, values = rows[kept], values[kept]
        return np.asarray(rows[np.argsort(values, kind="stable")[:count]])

    def _leading(self, measure: int, side: int, count: int) -> Rows:
        key = measure, side, count
        if key not in self._leaders:
            self._leaders[key] = self._best(*key, np.arange(len(self.degrees)))
        return self._leaders[key]

    def _in_turn(self, best: Callable[[int], Rows]) -> Rows:
        measures = (_TREND, _SLOW_TREND, _DEGREE) if self.pace else (_DEGREE,)
        return distinct_in_order(np.column_stack([best(m) for m in measures]).ravel())

    def popular(self, side: int, count: int) -> Rows:
        """Return at least ``count`` nodes of a side, or of any for 0: the trending and the hubs."""
        key = side, max(1 << count.bit_length(), _LEAST_LEADERS)
        if key not in self._popular:
            self._popular[key] = self._in_turn(lambda measure: self._leading(measure, *key))
        return self._popular[key]

    def popular_among(self, rows: Rows, count: int) -> Rows:
        return self._in_turn(lambda measure: self._best(measure, 0, count, rows))

    def describe(self, candidates: Rows, latest: Times, signals: Matrix) -> None:
        """Write the signals of time. ``latest`` is that of each asking node's last edge."""
        if not self.pace:
            return
        activity = self._activity.take(candidates, axis=0, mode="clip")
        # A node whose edges have no times is taken for very old.
        ages = np.clip((self.now - activity[..., _FIRST:]) / self.pace, 0, 1e3)
        signals[..., S.age], signals[..., S.rest] = ages[..., 0], 10 * ages[..., 1]
        signals[..., S.trend] = activity[..., _TREND] * np.exp(-ages[..., 1])
        signals[..., S.slow_trend] = activity[..., _SLOW_TREND] * np.exp(-ages[..., 1] / _SLOW)
        signals[..., S.own_rest] = np.fmin(np.fmax(10 * (self.now - latest) / self.pace, 0), 1e4)[
            :, None
        ]


def distinct_in_order(rows: Rows) -> Rows:
    return rows[np.sort(np.unique(rows, return_index=True)[1])]


@inner_kernel
def _count(
    edges: Current, rows: Rows, pace: float, until: float, degrees: Counts, activity: Matrix
) -> None:
    for row in rows:
        table, start, stop = row_of(edges, row)
        degrees[row] = stop - start
        if not pace:
            continue
        first, last, trend, slow = np.inf, -np.inf, 0.0, 0.0
        for entry in range(start, stop if len(table.first_times) else start):
            began, time = table.first_times[entry], time_at(table, entry)
            if began >= until:
                degrees[row] -= 1
            elif not np.isnan(began):
                time = time if time < until else began
                fade = np.exp(-abs(time - last) / (pace * _SLOW))
                if time > last:
                    trend, slow, last = trend * fade**_SLOW + 1, slow * fade + 1, time
                else:
                    trend, slow = trend + fade**_SLOW, slow + fade
                first = min(first, began)
        activity[row, _TREND], activity[row, _SLOW_TREND] = trend, slow
        activity[row, _FIRST], activity[row, _LAST] = min(first, last), last
