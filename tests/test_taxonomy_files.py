import pytest

from padicfit import Taxonomy
from padicfit.io.writing import write_table

GOODS = ["Food, Drink", "Food, Drink > Café", "Food, Drink > Tea", "Toys"]
LINKS = {"id": "id", "parent": "parent", "name": "name"}


@pytest.fixture
def read(tmp_path):
    def reader(file, text, encoding="utf-8", **options):
        (tmp_path / file).write_bytes(text.encode(encoding))
        return Taxonomy.read(tmp_path / file, **options)

    return reader


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("file", "text", "options"),
    [
        ("a.txt", "Toys\r\n\r\nFood, Drink > Tea \r\nFood, Drink > Café", {}),
        ("a.txt", "Toys\nFood, Drink>Tea\nFood, Drink>Café\n", {}),
        ("a.txt", "# v1\n9 - Toys\n2 - Food, Drink > Tea\n31 - Food, Drink > Café\n", {}),
        ("a.txt", "My goods\n\nx/9    : Toys\nx/2 : Food, Drink > Tea\nx/3 : Food, Drink > Café\n", {}),
        ("a.csv", 'id,parent,name\n1,,"Food, Drink"\n2,1,Tea\n3,1,Café\n4,4,Toys\n', {}),
        ("a.txt", "ID\tParent\tName\n1\tNULL\tFood, Drink\n2\t1.0\tTea\n3\t1.0\tCafé\n4\t\tToys\n", {}),
        ("a.csv", "Goods\n\nName;Parent;ID\nTea;1;2\n;;\nCafé;1;3\nFood, Drink;;1\nToys;;4\n", LINKS),
        ("a.csv", "node;up\nTea;Food, Drink\nCafé;Food, Drink\nToys;\n", {"name": "node", "parent": "up"}),
        ("a.csv", "key;name;parent\nt;Tea;f\nc;Café;f\nf;Food, Drink;\ny;Toys;\n", {}),
        (
            "a.csv",
            "parent_id;parent_name;child_id;child_name\n1;Food, Drink;2;Tea\n1;Food, Drink;3;Café\n;;4;Toys",
            {},
        ),
        (
            "a.tsv",
            "Tiers\t\tMore\nT1\tT2\tkg\nFood, Drink\tTea\t1\nFood, Drink\tCafé\nToys\t\t2\n",
            {"ranks": ["t1", "t2"]},
        ),
        ("a.csv", 'category\nToys\n"Food, Drink > Tea"\n"Food, Drink > Café"\n', {}),
        (
            "a.csv",
            "n;where\n1;Toys\n12;Food, Drink > Tea\n3;Food, Drink > Café\n",
            {"id": "n", "name": "where"},
        ),
        ("a.txt", "A01 Food, Drink\nA01.1 Tea\nA01.2 - Café\nB01\tToys\n", {}),
        ("a.csv", "code;title\n01;Food, Drink\n0101;Tea\n0102;Café\n02;Toys\n", {}),
        (
            "a.obo",
            "format-version: 1.2\r\n\r\n[Term]\nid: G:1\nname: Food, Drink\n\n"
            "[Term]\nid: G:2\nname: Tea\nis_a: G:1 ! x\n\n"
            "[Term]\nid: G:3\nname: Café\nis_a: G:1\nrelationship: part_of G:4\n\n"
            "[Term]\nid: G:4\nname: Toys\n\n"
            "[Term]\nid: G:5\nname: Old\nis_obsolete: true\n\n[Typedef]\nid: part_of",
            {},
        ),
    ],
)
def test_every_layout_gives_the_same_tree(read, file, text, options, encoding):
    tree = read(file, text, encoding, **options)
    assert tree.paths() == GOODS
    assert [tree.encode(tree.decode(code)) for code in (1, 4, 7, 2)] == [1, 4, 7, 2]


def test_a_workbook(tmp_path):
    write_table(tmp_path / "a.xlsx", ["id", "parent"], [["007", "7"], [None, "007"]])
    assert Taxonomy.read(tmp_path / "a.xlsx").paths() == ["007", "007 > 7"]


def test_a_dash_in_a_root_is_not_an_id(read):
    assert read("a.txt", "3D - Print\n3D - Print > Ink\n").paths() == ["3D - Print", "3D - Print > Ink"]


def test_an_id_with_two_paths_is_one_node(read):
    tree = read("a.txt", "1 - a\n2 - b > c > x\n2 - a > x\n3 - a > x > y\n")
    assert (tree.paths(), tree.several_parents) == (["a", "b", "b > c", "b > c > x", "b > c > x > y"], 1)
    assert [tree.encode(tree.decode(code, form="id")) for code in tree.codes] == tree.codes.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "((b,a),('it''s, c')up,(Homo sapiens));",
        "[&R] (\n  ( a:0.1, b:1e-3 )0.95:2 [note],\n  (Homo sapiens:1)80,\n  ('it''s, c') up\n) ;\n",
    ],
)
def test_unnamed_newick_nodes_take_labels_from_their_tips(read, text):
    tree = read("tree.txt", text)
    assert list(tree) == [
        "mrca(Homo sapiens, a)",
        "Homo sapiens^1",
        "Homo sapiens",
        "mrca(a, b)",
        "a",
        "b",
        "up",
        "it's, c",
    ]
    assert [tree.encode(label) for label in tree] == tree.codes.tolist()


def test_newick_and_obo_chains_2000_deep(read):
    assert read("a.nwk", "(" * 1999 + "a" + ")" * 1999 + ";").encode("a") == 2**2000 - 1
    assert read("a.nwk", "(" * 1999 + "a" + "".join(f",t{k})" for k in range(1999))).height == 2000
    terms = "".join(f"[Term]\nid: X:{k + 1}\nis_a: X:{k}\n\n" for k in range(1999))
    assert read("a.obo", terms).encode("X:1999") == 2**2000 - 1


@pytest.mark.parametrize(
    ("file", "text", "options", "message"),
    [
        ("a.txt", "# nothing\n", {}, "at least one node"),
        ("a.txt", "a > b\n\na >  > c\n", {}, "line 3.*blank name"),
        ("a.txt", "Title\n1 - a\n2 - a > b\n3 - c\n4 - d\na > c\n", {}, "line 6.*an id and a path"),
        ("a.txt", "Title\n1 - a\n2 - a >  > b\n", {}, "line 3.*blank name"),
        ("a.txt", "tools\n  saws\n  drills\n", {}, "indentation"),
        ("a.txt", "order\tfamily\nx\ty\n", {}, "name its columns"),
        ("a.txt", "a > b", {"format": "xml"}, "format"),
        ("a.txt", "a > x\na > y\na > z", {"p": 3}, "try p=5"),
        ("a.csv", "order,family\nx,y\n", {}, "'order', 'family'"),
        ("a.csv", "a > b\na > c\n", {}, "no header"),
        ("a.csv", "id,parent\na,b\nb,a\n", {}, "cycle: 'a' > 'b' > 'a'"),
        ("a.csv", "id,parent\na,\n,a\n", {}, "line 3, column 'id'"),
        ("a.csv", "id,parent,name\n1,,a\n2,a,b\n", LINKS, "found in 'name'"),
        ("a.csv", "id,parent\na,\n", {"id": "id", "parent": "parnet"}, "did you mean 'parent'"),
        ("a.csv", "r,s,t\na,b,c\na,,c\n", {"ranks": ["r", "s", "t"]}, "line 3.*level 2"),
        ("a.nwk", "((a,b),c;", {}, "not closed"),
        ("a.nwk", "(a,b));", {}, "a.nwk"),
        ("a.nwk", "((a,b)(c,d));", {}, "comma is missing"),
        ("a.nwk", "(a,b);(c,d);", {}, "one tree"),
        ("a.nwk", "(a,,b);", {}, "no name"),
        ("a.nwk", "(a,a);", {}, "named 'a'"),
        ("a.nwk", "(" * 10_001 + "a" + ")" * 10_001, {}, "limit"),
        ("a.obo", "what is this\n\n[Term]\nid: X:1\n", {}, "line 1"),
        ("a.obo", "[Term]\nid: X:1\nwhat is this\n", {}, "line 3"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_files_are_refused_with_the_cause(read, file, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(file, text, **options)
