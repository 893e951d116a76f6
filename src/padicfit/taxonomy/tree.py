"""The public face of a hierarchy: ways to make one, and to turn its labels into codes and back."""

import os
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, ClassVar, Self

from padicfit.arithmetic.arrays import Array
from padicfit.arithmetic.display import short_text
from padicfit.arithmetic.exact import exact_option, quoted
from padicfit.arithmetic.primes import check_base, check_prime
from padicfit.taxonomy import build
from padicfit.taxonomy.build import Nodes
from padicfit.taxonomy.codebook import Codebook
from padicfit.taxonomy.labels import Label, clean, distinct_keys, key_of, separator_of
from padicfit.taxonomy.lookup import FORMS
from padicfit.trees import forest
from padicfit.trees.forest import NO_NODE

FilePath = str | os.PathLike[str]


class Taxonomy(Codebook):
    """A hierarchy of named nodes, each with a p-adic code. It does not change once it is made.

    Make one with ``read``, ``from_paths``, ``from_edges``, ``from_codes`` or ``wordnet``. Wherever a label is
    wanted, give a tuple of names, text such as ``"A > B"``, an id, or a name that only one node has.

    Attributes
    ----------
    p : int
        The prime: by default the smallest above the largest number of children.
    several_parents : int
        How many nodes had more than one parent. Each keeps the parent with the longest path from a root,
        and of those the first by name.
    form : {"tuple", "text", "id", "name"}
        How ``decode`` writes a node: in the form that the source used.
    names, ids : list of str
    parents, depths : array of int
        The nodes in depth-first order. A root has the parent -1 and the depth 1; ``ids`` may be ``None``.

    Examples
    --------
    >>> goods = Taxonomy.from_paths(["tool > saw", "tool > other", "toy > other"])
    >>> goods.p, len(goods), goods.encode("saw"), goods.decode(7)
    (3, 5, 7, 'tool > saw')
    >>> goods.distance("tool > other", "toy > other"), goods.distance("tool > other", "saw")
    (Fraction(1, 1), Fraction(1, 3))
    """

    kind: ClassVar[str] = "taxonomy"

    # Making one

    @classmethod
    def read(
        cls,
        path: FilePath,
        *,
        id: str | None = None,
        parent: str | None = None,
        name: str | None = None,
        ranks: Sequence[str] | None = None,
        p: int | None = None,
        format: str | None = None,
        **table_options: Any,
    ) -> "Taxonomy":
        """Read a path list, a table, prefix codes, Newick, OBO or a saved codebook.

        Parameters
        ----------
        id, parent, name : str, optional
            Columns of a table. With ``parent``, each row is an edge. Without it, ``name`` may hold paths, or
            ``id`` prefix codes.
        ranks : list of str, optional
            One column for each rank, from the root down.
        p : int, optional
        format : {"paths", "codes", "outline", "newick", "obo"}, optional
            Needed only where the file's name and contents leave it open.
        **table_options
            ``sheet``, ``separator`` or ``header=False`` (columns are then c1, c2, ...), for a table.
        """
        from padicfit.taxonomy.files import read_taxonomy

        p = None if p is None else check_prime(p)
        columns = {"id": id, "parent": parent, "name": name, "ranks": ranks}
        return read_taxonomy(path, columns, format, **table_options).with_prime(p)

    @classmethod
    def from_paths(cls, paths: Iterable[Any], *, p: int | None = None) -> Self:
        """Make a taxonomy of paths, tuples of names or text such as ``"A > B"``, and their ancestors."""
        if isinstance(paths, str):
            raise ValueError(f"paths must be a list of paths, got the one text {quoted(paths)}")
        keys, _ = distinct_keys(paths, "paths")
        form = "text" if all(isinstance(key, str) for key in keys) else "tuple"
        return cls.of(build.nodes_of_paths(keys, separator_of(keys))[0], form, p)

    @classmethod
    def from_edges(
        cls, edges: Iterable[tuple[Any, Any]], names: Mapping[Any, Any] | None = None, *, p: int | None = None
    ) -> Self:
        """Make a taxonomy of ``(id, parent's id)`` pairs. A root's parent is ``None``, blank or itself."""
        pairs = [(clean(child), clean(parent)) for child, parent in edges]
        if blank := [row for row, (child, _) in enumerate(pairs) if not child]:
            raise ValueError(f"edges, row {blank[0]}: the id is blank")
        return cls.of(build.nodes_of_edges(pairs, _cleaned(names)), "id", p)

    @classmethod
    def from_codes(
        cls,
        codes: Iterable[Any],
        names: Mapping[Any, Any] | None = None,
        *,
        outline: bool | None = None,
        p: int | None = None,
    ) -> Self:
        """Make a taxonomy of prefix codes such as ``A01.1``. In an ``outline``, 1.10 is not under 1.1."""
        edges = build.edges_of_codes(filter(None, map(clean, codes)), outline)
        taxonomy = cls.of(build.nodes_of_edges(edges, _cleaned(names)), "id", p)
        dots_only = outline is not False and all(code.rpartition(".")[0] == parent for code, parent in edges)
        taxonomy.prefixes = "outline" if dots_only and any(parent for _, parent in edges) else "codes"
        return taxonomy

    @classmethod
    def wordnet(cls, folder: FilePath | None = None, *, p: int | None = None) -> "Taxonomy":
        """Return the nouns of WordNet 3.0, which ship with the package, or those of a database folder."""
        from padicfit.taxonomy import wordnet

        nodes = wordnet.shipped_nouns() if folder is None else wordnet.read_nouns(folder)
        return cls()._hold(nodes, "name", p)

    @classmethod
    def of(cls, nodes: Nodes, form: str, p: int | None = None) -> Self:
        """Make a taxonomy of nodes in any order."""
        return cls.placing(nodes, form, p)[0]

    @classmethod
    def placing(cls, nodes: Nodes, form: str, p: int | None = None) -> tuple[Self, Array]:
        """Make a taxonomy of nodes in any order; also return the place that each has in it."""
        if not nodes.names:
            raise ValueError("a taxonomy needs at least one node")
        ordered, place = build.arranged(nodes)
        return cls()._hold(ordered, form, p), place

    # Labels and codes

    def encode(self, label: Any) -> int:
        """Return the code of a node."""
        code = 0
        for node in reversed(self.lineage(self.node(label))):
            code = code * self.p + self.digits.item(node)
        return code

    def decode(self, code: Any, *, nearest: bool = False, form: str | None = None) -> Label:
        """Return the label of a code, in the taxonomy's own form or another.

        A number that is no node is refused; with ``nearest``, it gives its deepest valid ancestor. Where the
        form asked for would not tell the node from all others, a form that does is used.
        """
        number = exact_option("code", code)
        node, whole = self.node_of_code(number)
        if node == NO_NODE:
            raise ValueError(f"{short_text(number, self.p)} is no node's code, and lies under no root")
        if not (whole or nearest):
            ancestor = self.lookup.label(node, self.form)
            raise ValueError(f"{short_text(number, self.p)} is no node's code; the nearest is {ancestor!r}")
        return self.lookup.label(node, form or self.form)

    def path(self, label: Any) -> tuple[str, ...]:
        """Return the names from a root down to a node."""
        return self.lookup.path(self.node(label))

    def paths(self) -> list[str]:
        """Return the path of every node as text, depth first."""
        return list(map(self.lookup.text, range(len(self))))

    def children(self, label: Any = None) -> list[Label]:
        """Return a node's children in the order of their digits, or the roots."""
        node = NO_NODE if label is None else self.node(label)
        return [self.lookup.label(child, self.form) for child in self.child_nodes(node).tolist()]

    def shared_depth(self, a: Any, b: Any) -> int:
        """Return how many nodes the paths of two labels have in common."""
        return len(set(self.lineage(self.node(a))) & set(self.lineage(self.node(b))))

    def distance(self, a: Any, b: Any, base: Any = None) -> Fraction:
        """Return ``base**-shared_depth``, or 0 for the same node. The base is p unless given."""
        scale = Fraction(check_base(base, self.p))
        return Fraction(0) if self.node(a) == self.node(b) else scale ** -self.shared_depth(a, b)

    def node(self, label: Any) -> int:
        """Return the place of a label, or refuse it."""
        return self.lookup.exactly(key_of(label))

    def __iter__(self) -> Any:
        """Yield every node's label, depth first."""
        return (self.lookup.label(node, self.form) for node in range(len(self)))

    def __contains__(self, label: Any) -> bool:
        try:
            self.node(label)
        except ValueError:
            return False
        return True

    def __repr__(self) -> str:
        return f"<Taxonomy of {len(self):,} nodes, depth {self.height}, p={self.p}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Taxonomy) and (self is other or self.state() == other.state())

    def __hash__(self) -> int:
        return hash((len(self), self.p))

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # scikit-learn copies every parameter for every fold.

    # Saving

    def save(self, path: FilePath) -> None:
        """Save the codebook as JSON. ``Taxonomy.read`` and ``padicfit.load`` open it again."""
        from padicfit.base.model_file import save

        save(self, path)

    def state(self) -> dict[str, Any]:
        """Return the nodes depth first, children in the order of their digits, which fixes every code."""
        return {
            "p": str(self.p),
            "form": self.form,
            "prefixes": self.prefixes,
            "several_parents": self.several_parents,
            "depths": self.depths.tolist(),
            "digits": self.digits.tolist() if self._skips else None,
            "names": self.names,
            "ids": self.ids,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Take back what ``state`` returned."""
        names, ids = state["names"], state["ids"]
        for texts in (names, names if ids is None else ids):
            if len(texts) != len(state["depths"]) or set(map(type, texts)) != {str}:
                raise ValueError("its taxonomy needs one name and one depth for each node")
        if state["form"] not in FORMS:
            raise ValueError(f"its taxonomy has the unknown form {state['form']!r}")
        parents = forest.parents_of_depths(state["depths"])
        nodes = Nodes(parents, names, ids, int(state["several_parents"]), state["digits"])
        taxonomy = cls()._hold(nodes, state["form"], int(state["p"]))
        taxonomy.prefixes = state["prefixes"]
        return taxonomy


def _cleaned(names: Mapping[Any, Any] | None) -> dict[str, str]:
    return {clean(id): clean(name) for id, name in (names or {}).items()}
