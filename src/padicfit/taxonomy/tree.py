"""The public face of a hierarchy: ways to make one, and to turn its labels into codes and back."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Self, TypeVar

import numpy as np

from padicfit.arithmetic.arrays import Array, is_frame
from padicfit.arithmetic.display import short_text
from padicfit.arithmetic.exact import check_base, check_prime, exact_option, quoted, whole_option
from padicfit.io.serialiser import State, read_document, write_document
from padicfit.io.text import read_bytes, source_name
from padicfit.taxonomy import build, wordnet
from padicfit.taxonomy.codebook import FORMS, Codebook
from padicfit.taxonomy.labels import SPACED, Label, clean, distinct_keys, key_of, separator_of, target_column
from padicfit.trees.forest import NO_NODE

FilePath = str | os.PathLike[str]
Id = TypeVar("Id")
_SAVED = re.compile(rb'"format"\s*:\s*"padicfit"')


class Taxonomy:
    """A hierarchy of named nodes, each with a p-adic code. It does not change once it is made.

    Make one with ``read``, ``from_paths``, ``from_edges``, ``from_codes`` or ``wordnet``. Wherever a label is
    wanted, give a tuple of names, a path such as ``"A > B"``, an id, or a name that only one node has.
    ``len`` counts the nodes, ``in`` tests a label, and iteration gives every label, depth first.

    Attributes
    ----------
    p : int
        The prime: by default the smallest above the largest number of children.
    height : int
        The number of levels.
    several_parents : int
        How many nodes had more than one parent. Each keeps the parent with the longest path from a root,
        and of those the first by name.
    form : {"tuple", "text", "id", "name"}
        How ``decode`` writes a node: in the form that the source used.
    names, ids : list of str
        The name and the id of each node, depth first. ``ids`` is ``None`` if the source has none.
    parents, depths : ndarray of shape (n_nodes,)
        The position of each node's parent in that order, and its level. A root has -1 and 1.

    Examples
    --------
    >>> goods = Taxonomy.from_paths(["tool > saw", "tool > other", "toy > other"])
    >>> goods.p, len(goods), goods.encode("saw"), goods.decode(7)
    (3, 5, 7, 'tool > saw')
    >>> goods.distance("tool > other", "toy > other"), goods.distance("tool > other", "saw")
    (Fraction(1, 1), Fraction(1, 3))
    """

    def __init__(self, codebook: Codebook) -> None:
        self.codebook, self.p, self.height, self.form = codebook, codebook.p, codebook.height, codebook.form
        self.names, self.ids = codebook.names, codebook.ids
        self.parents, self.depths = codebook.parents, codebook.depths
        self.several_parents, self.kind = codebook.nodes.several_parents, codebook.kind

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
        tree: int | None = None,
        **table_options: str | bool | None,
    ) -> Self:
        """Read a list of paths or codes, a table, JSON, SKOS, Newick, OBO, NCBI's dump or a codebook.

        Parameters
        ----------
        path : str or path
            The file. For NCBI's taxonomy, give ``nodes.dmp`` or its folder.
        id, parent, name : str, optional
            Columns of a table. With ``parent``, each row is an edge. Without it, ``name`` may hold paths, or
            ``id`` codes.
        ranks : list of str, optional
            One column for each rank, from the root down.
        p : int, optional
            A prime above the largest number of children. The default is the smallest.
        format : str, optional
            "paths", "codes", "outline", "names", the separator of the paths, "json", "turtle", "xml",
            "newick", "obo" or "ncbi". It is needed only where the file leaves it open.
        tree : int, optional
            Which of several Newick trees to read, from 1.
        **table_options
            ``encoding`` for text that is not UTF-8. For a table, also ``sheet``, ``separator``, or
            ``header=False``, which names the columns c1, c2, ...

        Returns
        -------
        Taxonomy

        Examples
        --------
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     file = pathlib.Path(folder, "industries.txt")
        ...     _ = file.write_text("31-33 Manufacturing\\n311 Food\\n321 Wood\\n")
        ...     Taxonomy.read(file).path("311")
        ('Manufacturing', 'Food')
        """
        from padicfit.taxonomy.files import file_nodes  # The reader of tables is slow to import.

        p = None if p is None else check_prime(p)
        tree = None if tree is None else whole_option("tree", tree, 1, 10**9)
        if os.path.isfile(dump := os.path.join(path, "nodes.dmp")):
            path = dump
        data, source = read_bytes(path), source_name(path)
        if _SAVED.search(data[:1000].replace(b"\0", b"")):
            if (saved := read_document(data, source, _saved_codebook)) is None:
                raise ValueError(f"{source} holds a model, not a taxonomy")
            return cls(saved.with_prime(p))
        columns = [id, parent, name, *([ranks] if isinstance(ranks, str) else ranks or ())]
        return cls(Codebook(file_nodes(data, source, columns, format, tree, **table_options), p))

    @classmethod
    def from_paths(
        cls, paths: Iterable[object], *, separator: str | None = None, p: int | None = None
    ) -> Self:
        """Make a taxonomy of paths and their ancestors.

        Parameters
        ----------
        paths : iterable of str or of tuple
            Tuples of names, or text such as ``"A > B"``, ``"A/B"`` or ``"k__Bacteria; p__Firmicutes"``.
            A frame has a column for each rank.
        separator : str, optional
            What stands between the names. By default the paths show it.
        p : int, optional
            A prime above the largest number of children. The default is the smallest.

        Returns
        -------
        Taxonomy

        Examples
        --------
        >>> Taxonomy.from_paths(["Home/Kitchen/Pans", "Home/Kitchen/Pots"]).children("Kitchen")
        ['Home/Kitchen/Pans', 'Home/Kitchen/Pots']
        """
        if isinstance(paths, str):
            raise ValueError(f"paths must be a list of paths, got the one text {quoted(paths)}")
        rows = paths if is_frame(paths) or isinstance(paths, np.ndarray) else list(paths)
        keys, _ = distinct_keys(target_column(rows, "paths")[0], "paths")
        return cls(Codebook(build.nodes_of_paths(keys, separator or separator_of(keys))[0], p))

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[tuple[object, object]],
        names: Mapping[Id, object] | None = None,
        *,
        p: int | None = None,
    ) -> Self:
        """Make a taxonomy of nodes that name their parents.

        Parameters
        ----------
        edges : iterable of (id, parent's id)
            A root's parent is ``None``, blank or itself.
        names : dict, optional
            The name of each id. A node without one is named by its id.
        p : int, optional
            A prime above the largest number of children. The default is the smallest.

        Returns
        -------
        Taxonomy

        Examples
        --------
        >>> Taxonomy.from_edges([(1, None), (2, 1)], {1: "tool", 2: "saw"}).path(2)
        ('tool', 'saw')
        """
        pairs = [(clean(child), clean(parent)) for child, parent in edges]
        if blank := [row for row, (child, _) in enumerate(pairs) if not child]:
            raise ValueError(f"edges, row {blank[0]}: the id is blank")
        return cls(Codebook(build.nodes_of_edges(pairs, _cleaned(names)), p))

    @classmethod
    def from_codes(
        cls,
        codes: Iterable[object],
        names: Mapping[Id, object] | None = None,
        *,
        outline: bool | None = None,
        p: int | None = None,
    ) -> Self:
        """Make a taxonomy of classification codes, which spell out their ancestors.

        Parameters
        ----------
        codes : iterable of str
            Such as ``A01.1``, the range ``31-33`` or the padded ``11-1000``. If only leaves are listed, their
            prefixes become the groups.
        names : dict, optional
            The title of each code.
        outline : bool, optional
            Whether the groups between dots are numbers, so that 1.10 follows 1.9 and is not under 1.1.
            By default the codes show it.
        p : int, optional
            A prime above the largest number of children. The default is the smallest.

        Returns
        -------
        Taxonomy

        Examples
        --------
        >>> Taxonomy.from_codes(["01.11", "01.12", "02.10"]).path("0112")
        ('01', '01.1', '01.12')
        """
        listed = list(filter(None, map(clean, codes)))
        return cls(Codebook(build.nodes_of_codes(listed, _cleaned(names), outline)[0], p))

    @classmethod
    def wordnet(cls, folder: FilePath | None = None, *, p: int | None = None) -> Self:
        """Return the nouns of WordNet, with the codes of the linear paper.

        Parameters
        ----------
        folder : str or path, optional
            A database folder with ``data.noun`` and ``index.noun``. WordNet 3.0 ships with the package.
        p : int, optional
            A prime above the largest number of children. The default is the smallest, 409 for WordNet 3.0.

        Returns
        -------
        Taxonomy

        Examples
        --------
        >>> Taxonomy.wordnet().path("mammoth.n.01")[-2:]
        ('elephant.n.01', 'mammoth.n.01')
        """
        return cls(Codebook(wordnet.shipped_nouns() if folder is None else wordnet.read_nouns(folder), p))

    def encode(self, label: object) -> int:
        """Return the p-adic code of a node: a digit for each node on its path, with the root lowest.

        Parameters
        ----------
        label : str, int or tuple of str
            A node's id, path or name.

        Returns
        -------
        int

        Examples
        --------
        >>> Taxonomy.from_paths(["tool > awl", "tool > saw"]).encode("saw")  # 1 + 2 * 3
        7
        """
        code = 0
        for node in reversed(self.codebook.lineage(self._node(label))):
            code = code * self.p + self.codebook.digits.item(node)
        return code

    def decode(self, code: object, *, nearest: bool = False, form: str | None = None) -> Label:
        """Return the label of a p-adic code.

        Parameters
        ----------
        code : int, Fraction or str
            An exact number.
        nearest : bool, default=False
            For a number that is no node, give its deepest valid ancestor instead of refusing it.
        form : {"tuple", "text", "id", "name"}, optional
            By default, the form of the source. If a form would fit several nodes, another is used.

        Returns
        -------
        str or tuple of str

        Examples
        --------
        >>> tools = Taxonomy.from_paths(["tool > awl", "tool > saw"])
        >>> tools.decode(7), tools.decode(7 + 9, nearest=True, form="tuple")
        ('tool > saw', ('tool', 'saw'))
        """
        number = exact_option("code", code)
        if form not in (None, *FORMS):
            raise ValueError(f"form must be one of {FORMS}, got {form!r}")
        node = self.codebook.nearest_node(number)
        if node == NO_NODE or not (nearest or self.codes.item(node) == number):
            hint = "it lies under no root" if node == NO_NODE else f"the nearest is {self._label(node)!r}"
            raise ValueError(f"{short_text(number, self.p)} is no node's code; {hint}")
        return self.codebook.label(node, form or self.form)

    @property
    def codes(self) -> Array:
        """The p-adic code of every node, depth first, as an exact array of shape (n_nodes,).

        Examples
        --------
        >>> Taxonomy.from_paths(["tool > awl", "tool > saw"]).codes.tolist()
        [1, 4, 7]
        """
        return self.codebook.codes

    def path(self, label: object) -> tuple[str, ...]:
        """Return the names from a root down to a node.

        Parameters
        ----------
        label : str, int or tuple of str
            A node's id, path or name.

        Returns
        -------
        tuple of str

        Examples
        --------
        >>> Taxonomy.from_paths(["tool > saw"]).path("saw")
        ('tool', 'saw')
        """
        return self.codebook.path(self._node(label))

    def paths(self) -> list[str]:
        """Return the path of every node as text, depth first.

        Returns
        -------
        list of str

        Examples
        --------
        >>> Taxonomy.from_paths([("tool", "saw")]).paths()
        ['tool', 'tool > saw']
        """
        return [self.codebook.text(node, SPACED) for node in range(len(self))]

    def children(self, label: object = None) -> list[Label]:
        """Return the children of a node, in the order of their digits.

        Parameters
        ----------
        label : str, int or tuple of str, optional
            A node's id, path or name. Without it, the roots are returned.

        Returns
        -------
        list of str or of tuple

        Examples
        --------
        >>> goods = Taxonomy.from_paths(["toy", "tool > saw"])
        >>> goods.children(), goods.children("tool")
        (['tool', 'toy'], ['tool > saw'])
        """
        node = NO_NODE if label is None else self._node(label)
        return list(map(self._label, self.codebook.child_nodes(node).tolist()))

    def shared_depth(self, a: object, b: object) -> int:
        """Return how many nodes two paths have in common.

        Parameters
        ----------
        a, b : str, int or tuple of str
            The id, path or name of each node.

        Returns
        -------
        int

        Examples
        --------
        >>> Taxonomy.from_paths(["tool > awl", "tool > saw"]).shared_depth("awl", "saw")
        1
        """
        return len(set(self.codebook.lineage(self._node(a))) & set(self.codebook.lineage(self._node(b))))

    def distance(self, a: object, b: object, base: object = None) -> Fraction:
        """Return ``base**-shared_depth(a, b)``, or 0 for the same node.

        Parameters
        ----------
        a, b : str, int or tuple of str
            The id, path or name of each node.
        base : int or Fraction, optional
            The default is p, which gives the p-adic distance between the codes.

        Returns
        -------
        Fraction

        Examples
        --------
        >>> Taxonomy.from_paths(["tool > awl", "tool > saw"]).distance("awl", "saw", base=2)
        Fraction(1, 2)
        """
        scale = Fraction(check_base(base, self.p))
        return Fraction(0) if self._node(a) == self._node(b) else scale ** -self.shared_depth(a, b)

    def with_prime(self, p: int | None) -> Self:
        """Return the same tree with its codes in another prime.

        Parameters
        ----------
        p : int or None
            A prime above the largest number of children. ``None`` keeps the present one.

        Returns
        -------
        Taxonomy

        Examples
        --------
        >>> Taxonomy.from_paths(["tool > awl", "tool > saw"]).with_prime(11).encode("saw")
        23
        """
        return type(self)(self.codebook.with_prime(p))

    def save(self, path: FilePath) -> None:
        """Save the codebook as JSON, which ``Taxonomy.read`` and ``padicfit.load`` open with the same codes.

        Parameters
        ----------
        path : str or path
            The file to write. If saving fails, a file already there is left intact.

        Examples
        --------
        >>> import os, tempfile
        >>> tools = Taxonomy.from_paths(["tool > awl", "tool > saw"])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     tools.save(file := os.path.join(folder, "tools.json"))
        ...     Taxonomy.read(file) == tools
        True
        """
        write_document(path, {"kind": self.kind, "state": self.codebook.state()})

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Label]:
        return map(self._label, range(len(self)))

    def __contains__(self, label: object) -> bool:
        try:
            self._node(label)
        except ValueError:
            return False
        return True

    def __repr__(self) -> str:
        return f"<Taxonomy of {len(self):,} nodes, depth {self.height}, p={self.p}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Taxonomy) and _content(self) == _content(other)

    def __hash__(self) -> int:
        return hash((len(self), self.p))

    def __deepcopy__(self, memo: object) -> Self:
        return self  # scikit-learn copies every parameter for every fold.

    def _node(self, label: object) -> int:
        return self.codebook.node_of(key_of(label))

    def _label(self, node: int) -> Label:
        return self.codebook.label(node, self.form)


def _saved_codebook(document: State) -> Codebook | None:
    return Codebook.from_state(document["state"]) if document["kind"] == Codebook.kind else None


def _content(taxonomy: Taxonomy) -> str:
    return json.dumps(taxonomy.codebook.state() | {"columns_used": None})


def _cleaned(names: Mapping[Id, object] | None) -> dict[str, str]:
    return {clean(id): clean(name) for id, name in (names or {}).items()}
