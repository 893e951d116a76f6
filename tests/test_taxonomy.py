import copy
import json
import os
import pickle
import subprocess
import sys
import unicodedata
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from padicfit import Taxonomy, distance, load
from padicfit.columns.labels import read_column
from padicfit.limits import MAX_DEPTH
from padicfit.taxonomy import wordnet

NAMES = st.sampled_from(
    ["a", "b", "007", "7", "x/y", "1,5", "a > b", ">", "a>b", "\\>", "c\\", "null", "NA", "nan", "é"]
)
PATHS = st.lists(st.lists(NAMES, min_size=1, max_size=4).map(tuple), min_size=1, max_size=12)


@given(PATHS)
def test_awkward_names_round_trip_in_every_form(paths):
    tree = Taxonomy.from_paths(paths)
    assert len(tree) == len({path[:k] for path in paths for k in range(1, len(path) + 1)})
    assert [tree.decode(tree.encode(path)) for path in paths] == paths
    codes = tree.codes.tolist()
    for form in ("tuple", "text", "id", "name"):
        assert [tree.encode(tree.decode(code, form=form)) for code in codes] == codes
    assert [tree.encode(text) for text in tree.paths()] == codes


@given(PATHS, st.randoms())
def test_codes_follow_the_definition_whatever_the_order(paths, random):
    tree = Taxonomy.from_paths(random.sample(paths, len(paths)))

    def siblings(stem):
        return sorted({path[len(stem)] for path in paths if path[: len(stem)] == stem != path})

    for a in paths:
        assert tree.encode(a) == sum((siblings(a[:k]).index(a[k]) + 1) * tree.p**k for k in range(len(a)))
        for b in paths:
            assert tree.distance(a, b) == distance(tree.encode(a), tree.encode(b), tree.p)
            assert tree.shared_depth(a, b) == len(os.path.commonprefix([a, b]))  # noqa: RUF071
            nodes = read_column([a, b], tree).nodes
            assert tree.codebook.shared_depths(nodes[:1], nodes[1:]) == tree.shared_depth(a, b)


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), min_size=1, max_size=16), st.randoms())
def test_of_several_parents_the_longest_then_first_path_is_kept(pairs, random):
    edges = [(str(max(pair)), str(min(pair))) for pair in pairs]
    names = {str(k): random.choice("xy") for k in range(8)}

    def routes(node):
        parents = {parent for child, parent in edges if child == node != parent}
        return [[*route, (names[node], node)] for parent in parents for route in routes(parent)] or [
            [(names[node], node)]
        ]

    tree = Taxonomy.from_edges(edges, names)
    for id in tree:
        best = min(routes(id), key=lambda route: (-len(route), route))
        assert [tree.ids[node] for node in tree.codebook.lineage(tree.ids.index(id))] == [
            id for _, id in best
        ]
        assert tree.decode(tree.encode(id)) == id
    assert tree.several_parents == sum(len({b for a, b in edges if a == id != b}) > 1 for id in tree)
    assert tree == Taxonomy.from_edges(random.sample(edges, len(edges)), names)


def test_namesakes_are_different_nodes_and_their_bare_name_is_refused():
    tree = Taxonomy.from_paths(["tool > other", "toy > other"])
    assert len(tree) == 4
    assert tree.distance("tool > other", ("toy", "other")) == 1
    assert tree.distance("tool>other", "tool", base=2) == Fraction(1, 2)
    with pytest.raises(ValueError, match="'tool > other', 'toy > other'"):
        tree.encode("other")


def test_siblings_of_one_name_need_their_ids():
    tree = Taxonomy.from_edges([(1, None), (3, 1), (2, 1)], {1: "tv", 2: "sale", 3: "sale"})
    assert [tree.encode(id) for id in (2, "3")] == [4, 7]
    assert tree.decode(7, form="text") == "3"
    with pytest.raises(ValueError, match=r"id '2'.*id '3'"):
        tree.encode("tv > sale")


def test_codes_do_not_depend_on_the_hash_seed():
    script = (
        "from padicfit import Taxonomy;"
        "t = Taxonomy.from_edges({(a, b) for a in 'uvwxyz' for b in 'abc'}, dict.fromkeys('abcuvwxyz', 'n'));"
        "print([t.encode(id) for id in 'abcuvwxyz'])"
    )
    for seed in ("1", "2"):
        output = subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        assert json.loads(output) == [1, 2, 3, 8, 15, 22, 29, 36, 43]


def test_the_prime_must_exceed_the_number_of_children():
    paths = ["a > x", "a > y", "a > z"]
    assert Taxonomy.from_paths(paths).p == 5
    assert Taxonomy.from_paths(paths, p=7).encode("z") == 1 + 3 * 7
    with pytest.raises(ValueError, match=r"'a' has 3 children.*try p=5"):
        Taxonomy.from_paths(paths, p=3)
    with pytest.raises(ValueError, match="prime"):
        Taxonomy.from_paths(paths, p=6)


def test_a_cycle_is_named_but_a_root_may_be_its_own_parent():
    with pytest.raises(ValueError, match="cycle: 'a' > 'b' > 'c' > 'a'"):
        Taxonomy.from_edges([("b", "a"), ("c", "b"), ("a", "c"), ("a", "root")])
    assert Taxonomy.from_edges([("b", "a"), ("a", "a")]).path("b") == ("a", "b")


def test_a_chain_2000_deep_works_and_one_past_the_limit_is_refused(tmp_path):
    tree = Taxonomy.from_edges((k + 1, k) for k in range(1999))
    assert (tree.p, tree.encode(1999), tree.decode(2**2000 - 1)) == (2, 2**2000 - 1, "1999")
    assert tree.distance(1998, 1999) == Fraction(1, 2**1999)
    tree.save(tmp_path / "chain.json")
    assert load(tmp_path / "chain.json") == pickle.loads(pickle.dumps(tree)) == tree
    assert len(Taxonomy.from_paths([" > ".join(map(str, range(2000)))])) == 2000
    with pytest.raises(ValueError, match="limit"):
        Taxonomy.from_edges((k + 1, k) for k in range(MAX_DEPTH))
    with pytest.raises(ValueError, match="limit"):
        Taxonomy.from_paths([("a",) * (MAX_DEPTH + 1)])


def test_a_number_that_is_no_node_can_give_its_deepest_valid_ancestor():
    tree = Taxonomy.from_paths(["a > b > c", "a > d"], p=5)
    for number, ancestor in [
        (1 + 5 + 4 * 25, "a > b"),
        (1 + 25, "a"),
        (-4, "a"),
        ("1/6", "a"),
        (11 + 5**99, "a > d"),
    ]:
        assert tree.decode(number, nearest=True) == ancestor
        with pytest.raises(ValueError, match="no node's code"):
            tree.decode(number)
    for number in (0, 2, "1/5"):
        with pytest.raises(ValueError, match="no root"):
            tree.decode(number, nearest=True)


def test_names_are_trimmed_and_composed():
    tree = Taxonomy.from_paths([" café  >  noir ", (unicodedata.normalize("NFD", "café"), "noir", None, "")])
    assert list(tree) == [("café",), ("café", "noir")]
    assert tree.encode(unicodedata.normalize("NFD", "café > noir")) == 3
    assert Taxonomy.from_paths(["a\xa0b\xa0> c >5", "a b > d"]).children("a b") == ["a b > c >5", "a b > d"]


def test_letter_case_matters_only_where_it_tells_siblings_apart():
    with pytest.warns(UserWarning, match="'mW' and 'MW' differ only in letter case"):
        tree = Taxonomy.from_paths(["Power > mW", "Power > MW", "Power > watt"])
    assert [tree.encode(label) for label in ("POWER", "power > Watt", "power > MW", "power > mW")] == [
        1,
        16,
        6,
        11,
    ]
    with pytest.raises(ValueError, match="has no child 'mw'; it does have 'MW'"):
        tree.encode("Power > mw")


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ([], "at least one"),
        ("a > b", "list of paths"),
        (["a", " "], "row 1.*blank"),
        (["a >  > b"], "blank name"),
        ([(None, "c")], "starts with a blank"),
        ([1.5], "text"),
        (["a > b", "a>c"], "one name or two"),
    ],
)
def test_bad_paths_are_refused(paths, message):
    with pytest.raises(ValueError, match=message):
        Taxonomy.from_paths(paths)


def test_prefix_codes_and_outlines():
    assert Taxonomy.from_codes(["A", "A01.1", "A01.10", "A02"]).path("A01.10") == (
        "A",
        "A01",
        "A01.1",
        "A01.10",
    )
    assert Taxonomy.from_codes(["01", "0101", "010121"]).path("010121") == ("01", "0101", "010121")
    assert Taxonomy.from_codes([f"1.{k}" for k in range(1, 12)]).path("1.11") == ("1", "1.11")
    with pytest.raises(ValueError, match=r"5\.12 may lie under 5\.1"):
        Taxonomy.from_codes(["5.1", "5.12"])
    assert Taxonomy.from_codes(["5.1", "5.12"], outline=False).path("5.12") == ("5", "5.1", "5.12")


def test_a_codebook_keeps_its_prime_and_refuses_damage(tmp_path):
    tree = Taxonomy.from_paths(["a > b", "c"], p=2**61 - 1)
    tree.save(path := tmp_path / "codes.json")
    assert Taxonomy.read(path).encode("b") == 2**61
    assert copy.deepcopy(tree) == tree != tree.with_prime(5)
    path.write_text(path.read_text().replace("[1,2,1]", "[1,3,1]"))
    with pytest.raises(ValueError, match="damaged"):
        Taxonomy.read(path)


def test_wordnet_has_the_codes_of_the_paper(tmp_path):
    nouns = Taxonomy.wordnet()
    assert (len(nouns), nouns.p) == (74_374, 409)
    mammoth = sum(d * 409**k for k, d in enumerate([1, 2, 3, 37, 5, 4, 4, 5, 3, 8, 4, 17, 1, 4]))
    assert (nouns.encode("mammoth.n.01"), nouns.decode(mammoth)) == (mammoth, "mammoth.n.01")
    nouns.save(tmp_path / "nouns.json")
    assert (load(tmp_path / "nouns.json").codes == nouns.codes).all()
    assert "Princeton University" in (wordnet.SHIPPED.parent / "WORDNET-LICENSE").read_text()


def test_a_wordnet_folder_of_ones_own(tmp_path):
    (tmp_path / "data.noun").write_text(
        "  1 licence\n"
        "01 03 n 01 entity 0 004 ~ 02 n 0000 ~ 03 n 0000 ~ 04 n 0000 ~i 05 n 0000 | the root\n"
        "02 03 n 02 Ant 0 emmet 0 000 | has two parents\n"
        "03 03 n 01 bug 0 001 ~ 02 n 0000 | a | b\n"
        "04 03 n 01 bug 1 000 | the first sense\n"
        "05 03 n 01 Paris 0 000 | an instance\n"
    )
    (tmp_path / "index.noun").write_text(
        "entity n 1 0 1 0 01\nant n 1 0 1 0 02\nbug n 2 0 2 0 04 03\nparis n 1 0 1 0 05\n"
    )
    nouns = Taxonomy.wordnet(tmp_path)
    assert dict(zip(nouns, nouns.codes, strict=True)) == {
        "entity.n.01": 1,
        "bug.n.01": 11,
        "bug.n.02": 16,
        "ant.n.01": 41,
    }
    subprocess.run([sys.executable, "-m", wordnet.__name__, tmp_path, tmp_path / "packed.xz"], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wordnet, "SHIPPED", tmp_path / "packed.xz")
        assert Taxonomy.wordnet() == nouns
    (tmp_path / "index.noun").write_text("")
    with pytest.raises(ValueError, match="damaged"):
        Taxonomy.wordnet(tmp_path)
    with pytest.raises(ValueError, match=r"lacks data\.noun"):
        Taxonomy.wordnet(tmp_path / "elsewhere")
