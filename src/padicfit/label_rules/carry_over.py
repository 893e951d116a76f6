"""Learn where the names on an input's path turn up again on its target's path.

Each input node with training rows has an *anchor*: the target node where those rows go. A name is carried
over to its *namesake*, the target node of that name nearest the anchor of its parent. That is proposed where
the training rows' names lead to their targets, and done where it also lowered the loss of held-out rows.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import repeat
from typing import Self

import numpy as np

from padicfit.arithmetic.arrays import Array
from padicfit.io.serialiser import State
from padicfit.taxonomy.codebook import Codebook
from padicfit.trees.forest import NO_NODE, by_depth, nearest_marked, run_starts

NEAR, FAR, ANCHOR = KINDS = range(3)  # A namesake beside the anchor, one elsewhere, or none but the anchor.
_CLEAR_GAIN = 1.7  # Standard errors by which a branch must gain, or lose, to decide. Three like rows do.
_CLEAR_LEAD = 2  # Names by which right must lead wrong, or wrong right. One may match by chance.
_IGNORED = re.compile(r"s\b|[^\w\n]|_")


def folded(names: Sequence[str]) -> list[str]:
    """Reduce names to what matters in a loose match: not case, accents, punctuation or a final s.

    >>> folded(["Crêpe & Blini Pans", "crepes and\\nblini pan", "+"])
    ['crepeandblinipan', 'crepeandblinipan', '+']
    """
    lines = "".join([name.replace("\n", " ") + "\n" for name in names])  # One pass is far quicker.
    lines = _IGNORED.sub("", unicodedata.normalize("NFKD", lines).casefold().replace("&", " and "))
    return [line or name for line, name in zip(lines.split("\n"), names, strict=False)]


class NameIndex:
    """Some nodes of a taxonomy, sorted by a spelling of their names."""

    def __init__(self, tree: Codebook, nodes: Array, spelling: Callable[[Sequence[str]], list[str]]) -> None:
        self.tree, self.spelling, self.span = tree, spelling, len(tree) + 1
        self.numbers: dict[str, int] = {}
        spelt = spelling([tree.names[node] for node in nodes.tolist()])
        starts = np.fromiter(map(self.numbers.setdefault, spelt, range(len(nodes))), np.int64) * self.span
        self.by_node, keys = np.sort(starts + nodes), starts + tree.parents[nodes] + 1
        order = np.argsort(keys, kind="stable")
        self.children, self.by_parent = nodes[order], keys[order]

    def nearest(self, names: Sequence[str], anchors: Array) -> tuple[Array, Array]:
        """Climb from each anchor to the first node with namesakes under it.

        Return its only child of that name, or else its only such descendant; and its depth.
        """
        tree, get, count = self.tree, self.numbers.get, len(self.by_node)
        start = np.fromiter(map(get, self.spelling(names), repeat(-1)), np.int64) * self.span
        at = np.searchsorted(self.by_node, start + anchors, "right")
        depth = np.full(len(start), -1)
        for neighbour in (at - 1, at):
            node = self.by_node[neighbour % count] - start
            named = np.flatnonzero((node >= 0) & (node < len(tree)))
            shared = np.minimum(tree.shared_depths(node[named], anchors[named]), tree.depths[node[named]] - 1)
            depth[named] = np.maximum(depth[named], shared)
        top = tree.ancestors(anchors, np.maximum(depth, 0))
        child, stop = (np.searchsorted(self.by_parent, start + top + k) for k in (1, 2))
        low, high = (np.searchsorted(self.by_node, start + edge) for edge in (top + 1, tree.ends[top]))
        only = np.where(high - low == 1, self.by_node[low % count] - start, NO_NODE)
        return np.where(stop - child == 1, self.children[child % count], only), depth


class CarryOver:
    """What the training rows show of one input column's names."""

    def __init__(
        self, source: Codebook, target: Codebook, rows: Sequence[Array], trial: Array | None
    ) -> None:
        """Take the rows' inputs, which are sorted, their targets and their weights.

        A ``trial`` follows every name, but only to the target nodes given.
        """
        self.source, self.target, (self.x, self.y, self.weight) = source, target, rows
        self._is_trial, self._targets = trial is not None, np.arange(len(target)) if trial is None else trial
        # What is learnt, for each input node and then for no node.
        self.anchors, self.namesakes = np.full((2, len(source) + 1), NO_NODE)
        self.kinds, self.helps = np.full(len(source) + 1, NEAR), np.ones((len(KINDS), len(source) + 1), bool)

    def state(self) -> State:
        """Return what was learnt."""
        learnt = {"anchors": self.anchors, "namesakes": self.namesakes, "kinds": self.kinds}
        return learnt | {"unhelpful": np.flatnonzero(~self.helps)}

    def restore(self, state: State) -> Self:
        """Take back what ``state`` returned."""
        self.anchors[:], self.namesakes[:] = nodes = np.array([state["anchors"], state["namesakes"]])
        self.kinds[:] = state["kinds"]
        self.helps.flat[state.get("unhelpful", [])] = False  # Version 1 held no rows out.
        are_nodes = nodes.min() >= NO_NODE and nodes.max() < len(self.target)
        if not (are_nodes and np.isin(self.kinds, (NEAR, FAR)).all()):
            raise ValueError("its names do not match its taxonomies")
        return self

    def judge(self, nodes: Array, kinds: Array, gains: Array) -> None:
        """Record where carrying over helps, given the loss that it saved on held-out rows with these inputs.

        The smallest branch with a clear gain or loss decides. Failing that, the whole column must gain by
        one standard error. An anchor follows no name, and need only do no harm.
        """
        for kind in KINDS:
            gain = np.bincount(nodes[kinds == kind], gains[kinds == kind], len(self.source))
            total, squares = map(self._under, (gain, gain**2))
            clear = (total**2 >= _CLEAR_GAIN**2 * squares) & (squares > 0)
            gained = total >= 0 if kind == ANCHOR else (total > 0) & (total**2 >= squares)
            self.helps[kind] = gained[nearest_marked(self.source.parents, clear[:-1])]

    def carry(self, nodes: Array, tails: Sequence[Sequence[str]]) -> tuple[Array, Array, Array]:
        """Follow the names after each input's deepest node with training rows.

        Return the target node or ``NO_NODE``, the branch that decides, and the kind of rule.
        """
        reached, where, kinds = self.anchors[nodes], nodes.copy(), np.full(len(nodes), ANCHOR)
        found, step, rows = np.where(self._gathers[nodes], reached, NO_NODE), 0, list(range(len(nodes)))
        while rows := [row for row in rows if len(tails[row]) > step]:
            at = np.array(rows)
            namesake, kind = self._namesakes([tails[row][step] for row in rows], reached[at])
            branch, carries = (part[kind, nodes[at]] for part in self.verdicts)
            goes = (carries | self._is_trial) & (namesake != NO_NODE)
            at = at[goes]
            reached[at] = found[at] = namesake[goes]
            where[at], kinds[at] = branch[goes], kind[goes]
            step += 1
        found[~self.helps[kinds, nodes]] = NO_NODE
        return found, where, kinds

    def reason(self, name: str, branch: int, kind: int) -> tuple[str, str, Array, Array]:
        """Return the condition and the outcome of a branch's decision, its rows, and which of them agree.

        The branch ``NO_NODE`` has all rows.
        """
        tested, right = self._last_names
        condition = "" if branch == NO_NODE else f"{name} is in [{self.source.caption(branch)}]"
        rows = np.arange(*self.x.searchsorted([branch, self.source.ends[branch]]))
        if kind == ANCHOR:
            anchor = self.anchors.item(branch)
            agree = (self.y[rows] == anchor) | (right[rows] & (tested[rows] > branch))
            outcome = f"[{self.target.caption(anchor)}], unless a name in it carries over"
            return condition, outcome, rows, agree
        rows = rows[(tested[rows] > branch) & (self.kinds[tested[rows]] == kind)]
        return condition, f"the names in {name} carry over", rows, right[rows]

    def learn(self) -> Self:
        """Find the anchors and the namesakes."""
        source, target, anchors = self.source, self.target, self.anchors
        x, y, weight = self.x, self.y, self.weight
        self._anchor(np.full(len(x), NO_NODE), y, weight)
        deep = np.arange(len(x))
        for depth, level in enumerate(by_depth(source.depths), 1):
            if not len(deep := deep[source.depths[x[deep]] >= depth]):
                break
            self._anchor(level[np.searchsorted(level, x[deep], "right") - 1], y[deep], weight[deep])
        self._anchor(x, y, weight)  # A node's own rows say more than those under it.

        seen = np.flatnonzero(source.holding(x))
        names = [source.names[node] for node in seen.tolist()]
        self.namesakes[seen], self.kinds[seen] = self._namesakes(names, anchors[source.parents[seen]])

        # One child with most of the rows must not pull its parent's anchor into its own namesake.
        right = self._right()
        loose = ~np.isin(source.parents[right], x)
        child, parent = right[loose], source.parents[right[loose]]
        pulled = target.within(anchors[parent], self.namesakes[child])
        anchors[parent[pulled]] = target.parents[self.namesakes[child[pulled]]]
        named = np.intersect1d(right, parent)
        anchors[named] = self.namesakes[named]
        return self

    def _anchor(self, nodes: Array, y: Array, weight: Array) -> None:
        """Anchor each node at the common ancestor of the middle half of its targets, to ignore outliers."""
        order = np.argsort(nodes * len(self.target) + y, kind="stable")
        starts, running = run_starts(nodes), np.cumsum(weight[order])
        before = running[starts] - weight[order[starts]]
        total = np.append(before[1:], running[-1]) - before
        edges = (before + total // 4 + 1, before + total - total // 4)
        low, high = (y[order[np.searchsorted(running, edge)]] for edge in edges)
        self.anchors[nodes[starts]] = self.target.ancestors(low, self.target.shared_depths(low, high))

    def _right(self) -> Array:
        """Return the input nodes whose rows go to their namesakes, in branches where that is no accident."""
        named = np.flatnonzero(self.namesakes[:-1] != NO_NODE)
        named = named[self.verdicts[1][self.kinds[named], self.source.parents[named]]]
        return named[self.target.within(self.anchors[named], self.namesakes[named])]

    def _namesakes(self, names: Sequence[str], anchors: Array) -> tuple[Array, Array]:
        """Find each name near its anchor: as it is spelt, or else loosely where that is nearer."""
        node, depth = self._exact.nearest(names, anchors)
        own = np.append(self.target.depths, 0)[anchors]
        if len(again := np.flatnonzero(depth < own)):
            loose, loose_depth = self._loose.nearest([names[k] for k in again.tolist()], anchors[again])
            nearer = (loose_depth > depth[again]) & (loose != NO_NODE)
            node[again[nearer]], depth[again[nearer]] = loose[nearer], loose_depth[nearer]
        return node, np.where(depth >= own - 1, NEAR, FAR)

    def _under(self, values: Array) -> Array:
        """Sum a value of each input node strictly under each node, and then over all."""
        running = np.append(0, np.cumsum(values))
        return running[self.source.ends] - np.append(running[1:], 0)

    @cached_property
    def _exact(self) -> NameIndex:
        return NameIndex(self.target, self._targets, list)

    @cached_property
    def _loose(self) -> NameIndex:
        return NameIndex(self.target, self._targets, folded)

    @cached_property
    def _gathers(self) -> Array:
        """Mask the nodes without rows of their own whose children go to their namesakes."""
        gathers = np.zeros(len(self.anchors), bool)
        gathers[self.source.parents[self._right()]] = True
        gathers[self.x] = gathers[NO_NODE] = False
        return gathers

    @cached_property
    def _last_names(self) -> tuple[Array, Array]:
        """For each row: the last node on its path with a namesake, and whether its target lies there."""
        tested = nearest_marked(self.source.parents, self.namesakes[:-1] != NO_NODE)[self.x]
        return tested, (tested != NO_NODE) & self.target.within(self.y, self.namesakes[tested])

    @cached_property
    def verdicts(self) -> tuple[Array, Array]:
        """For each kind and input node: the branch that decides there, and whether names carry over."""
        tested, right = self._last_names
        balance = np.zeros(len(self.kinds), self.weight.dtype)
        np.add.at(balance, tested, np.where(right, self.weight, -self.weight))
        votes = np.zeros(len(self.kinds), np.int64)
        votes[tested] = np.where(balance[tested] > 0, 1, -1)
        leads = np.array([self._under(np.where(self.kinds == kind, votes, 0)[:-1]) for kind in (NEAR, FAR)])
        deciders = np.array([nearest_marked(self.source.parents, abs(x[:-1]) >= _CLEAR_LEAD) for x in leads])
        return deciders, leads[[[NEAR], [FAR]], deciders] > 0
