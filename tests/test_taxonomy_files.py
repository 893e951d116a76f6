import pytest
from commands import output, refusal

from padicfit import Taxonomy
from padicfit.io.writing import write_table

GOODS = ["Food, Drink", "Food, Drink > Café", "Food, Drink > Tea", "Toys"]
LINKS = {"id": "id", "parent": "parent", "name": "name"}


@pytest.fixture
def read(tmp_path):
    def reader(file, text, encoding="utf-8", **options):
        (tmp_path / file).write_bytes(text.encode(encoding))
        return Taxonomy.read(tmp_path / file, encoding=encoding if encoding == "cp1252" else None, **options)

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
    ("file", "text", "label", "path"),
    [
        ("a.txt", "31-33 Manufacturing\n311 Food\n321 Wood\n", "321", "Manufacturing/Wood"),
        ("a.txt", "A00–A09 Gut\nA00 Cholera\nA00.1 El Tor\n", "A001", "Gut/Cholera/El Tor"),
        ("a.txt", "11-0000 Managers\n11-1000 Top\n11-1011 Chief\n", "111011", "Managers/Top/Chief"),
        ("a.txt", "111110\n111120\n112111\n", "112111", "11/112/1121/11211/112111"),
        ("a.txt", "A Farming\n01 Crops\n01.1 Annual\nB Mining\n05 Coal\n", "01.1", "Farming/Crops/Annual"),
        ("a.txt", "Home/Kitchen/Pans\nHome/Kitchen/Pots\n", "Pans", "Home/Kitchen/Pans"),
        ("a.txt", "1 - Home|Pans\n2 - Home|Pots\n", "2", "Home/Pots"),
        (
            "a.txt",
            "k__Bacteria; p__Firmicutes; o__\nk__Archaea; p__\n",
            "p__Firmicutes",
            "k__Bacteria/p__Firmicutes",
        ),
        ("a.tsv", "Feature ID\tTaxon\nx1\tk__B; p__F; o__\nx2\tk__B; p__G\n", "x2", "k__B/p__G"),
        ("a.csv", "A00,Cholera\nA01,Typhoid\n", "A00", "A/A0/Cholera"),
        ("a.txt", "A00,Cholera\nA00.1,El Tor\n", "A00.1", "Cholera/El Tor"),
        ("a.csv", "1,Managers\n11,Chiefs\n111,Officials\n", "111", "Managers/Chiefs/Officials"),
        ("a.csv", "ICD10,Disease\nA00,Cholera\nA00.1,El Tor\n", "A00.1", "Cholera/El Tor"),
        ("a.csv", "Level,SOC Code,SOC Title\n1,11-0000,Managers\n2,11-1000,Top\n", "11-1000", "Managers/Top"),
        ("a.csv", "A list\n\nRice,01.11\nOats,01.12\n", "Rice", "01/01.1/Rice"),
        ("a.csv", "code,title\n1,Boats\n11,>5 t\n12,<5 t or>9 m\n", "12", "Boats/<5 t or>9 m"),
        ("a.csv", "Genus,Order,Family\nMus,Rodentia,Muridae\n", "Mus", "Rodentia/Muridae/Mus"),
        ("a.csv", "Toys/Kites\nHome/Pans\nHome/Pots\n", "Kites", "Toys/Kites"),
        ("a.csv", "where,stock\na > b,2\nc > d,2\n", "d", "c/d"),
        ("a.csv", "a > b\na > c\n", "b", "a/b"),
        ("a.csv", "code,parent\n01,\n0101,01\n010121,0101\n", "0101.21", "01/0101/010121"),
    ],
)
def test_lists_need_no_options(read, file, text, label, path):
    assert "/".join(read(file, text).path(label)) == path


def test_the_format_settles_how_lines_are_read(read):
    assert read("a.txt", "Audio/Video\nToys\n").paths() == ["Audio/Video", "Toys"]
    assert read("a.txt", "Audio/Video\nToys\n", format="/").paths() == ["Audio", "Audio > Video", "Toys"]
    assert read("a.txt", "A1\nA2\n", format="names").paths() == ["A1", "A2"]


def test_ranks_may_be_skipped_missing_or_written_once(read):
    rows = "Gastropoda,,Acteonidae,Pupa\nGastropoda,Neogastropoda,NA,NA\n"
    snails = read("a.csv", "class,order,family,genus\n" + rows)
    assert snails.path("Pupa") == ("Gastropoda", "(unranked)", "Acteonidae", "Pupa")
    assert snails.encode(("Gastropoda", None, "Acteonidae")) == snails.encode("Acteonidae")
    assert (snails.children("Neogastropoda"), len(snails)) == ([], 5)
    options = {"ranks": ["c1", "c2", "c3"], "header": False}
    food = read("a.csv", "Lamps,,\nFood,Fruit,Apple\n,,Pear\n,Dairy,Milk\nNA,,\n", **options)
    assert [food.path(name) for name in ("Lamps", "Pear", "Milk", "NA")] == [
        ("Lamps",),
        ("Food", "Fruit", "Pear"),
        ("Food", "Dairy", "Milk"),
        ("NA",),
    ]


def test_encode_and_decode_read_a_list_and_a_table_in_different_encodings(tmp_path):
    (codes := tmp_path / "codes.csv").write_text("01.1,Café\n01.2,Thé\n", encoding="utf-8")
    (data := tmp_path / "data.csv").write_text("drink,n\nThé,1\n011,2\n,3\n", encoding="cp1252")
    arguments = ("encode", codes, "--data", data, "--columns", "drink")
    assert "--encoding" in refusal(*arguments)
    assert output(*arguments, "--encoding", "windows-1252").split() == ["drink,n", "7,1", "4,2", ",3"]
    assert output("decode", codes, 7, 4, "--form", "name").split() == ["Thé", "Café"]
    (trees := tmp_path / "a.nwk").write_text("(a,b)x;(c,d)y;")
    assert output("decode", trees, 1, "--tree", 2) == "y\n"


def test_the_ncbi_dump(read, tmp_path):
    nodes = "1\t|\t1\t|\tno rank\t|\n2\t|\t1\t|\tdomain\t|\n20\t|\t2\t|\tgenus\t|\n"
    with pytest.warns(UserWarning, match="no names.dmp"):
        assert read("nodes.dmp", nodes).path(20) == ("1", "2", "20")
    names = [(1, "all", "synonym"), (1, "root", "scientific name"), (2, "Bacteria", "scientific name")]
    names += [(20, "Phenylobacterium", "scientific name"), (20, "Bacteria", "in-part")]
    (tmp_path / "names.dmp").write_text("".join("{}\t|\t{}\t|\t\t|\t{}\t|\n".format(*row) for row in names))
    tree = Taxonomy.read(tmp_path)
    assert (tree.path(20), tree.encode("Bacteria")) == (("root", "Bacteria", "Phenylobacterium"), 3)
    with pytest.raises(ValueError, match="line 4"):
        read("nodes.dmp", nodes + "21\t|")


@pytest.mark.parametrize(
    ("text", "options", "names"),
    [
        (
            "((Darwin's_finch,Cooper's_hawk)x,c);",
            {},
            ["mrca(Cooper's_hawk, c)", "c", "x", "Cooper's_hawk", "Darwin's_finch"],
        ),
        ("((a,b)100,c)87;", {}, ["mrca(a, c)", "c", "mrca(a, b)", "a", "b"]),
        ("((a,b)'1.1',c)'1.2';", {}, ["1.2", "1.1", "a", "b", "c"]),
        ("((9606,9598)207598,9595)9604;", {}, ["9604", "207598", "9598", "9606", "9595"]),
        ("(a,b)x;\n(c:[&r=1]2,d)y;\n", {"tree": 2}, ["y", "c", "d"]),
    ],
)
def test_newick_names_and_supports(read, text, options, names):
    assert list(read("a.nwk", text, **options)) == names


def test_obo_as_ontologies_write_it(read, tmp_path):
    tree = read(
        "a.obo",
        "! a comment\n[Term]\nid: X:1\nname: top\\! {1} ! why\nalt_id: X:9\nxref: a b\nnew_tag: 1\n\n"
        "[Term]\n! more\nid: X:2\nis_a: X:1 {source=abc} ! top\n\n[Term]\nid: X:3\nis_a: X:9\n",
    )
    assert (tree.children("X:9"), tree.path("X:2")) == (["X:2", "X:3"], ("top! {1}", "X:2"))
    tree.save(tmp_path / "a.json")
    assert Taxonomy.read(tmp_path / "a.json").encode("X:9") == 1


@pytest.mark.parametrize(
    ("file", "text", "options", "message"),
    [
        ("a.txt", "# nothing\n", {}, "at least one node"),
        ("a.txt", "a > b\n\na >  > c\n", {}, "line 3.*blank name"),
        ("a.txt", "Title\n1 - a\n2 - a > b\n3 - c\n4 - d\na > c\n", {}, "line 6.*an id and a path"),
        ("a.txt", "Title\n1 - a\n2 - a >  > b\n", {}, "line 3.*blank name"),
        ("a.txt", "tools\n  saws\n  drills\n", {}, "indentation"),
        ("a.txt", "order\tfamily\nx\ty\n", {}, "say which columns"),
        ("a.txt", "a > b", {"format": "yaml"}, "format"),
        ("a.txt", "a > x\na > y\na > z", {"p": 3}, "try p=5"),
        ("a.csv", "order,family\nx,y\n", {}, "'order', 'family'"),
        ("a.csv", "id,parent\na,b\nb,a\n", {}, "cycle: 'a' > 'b' > 'a'"),
        ("a.csv", "id,parent\na,\n,a\n", {}, "line 3, column 'id'"),
        ("a.csv", "id,parent,name\n1,,a\n2,a,b\n", LINKS, "found in 'name'"),
        ("a.csv", "id,parent\na,\n", {"id": "id", "parent": "parnet"}, "did you mean 'parent'"),
        ("a.csv", "r,s,t\na,b,c\n", {"ranks": ["r", "s"], "name": "t"}, "does not combine"),
        ("a.nwk", "((a,b),c;", {}, "not closed"),
        ("a.nwk", "(a,b));", {}, "a.nwk"),
        ("a.nwk", "((a,b)(c,d));", {}, "comma is missing"),
        ("a.nwk", "(a,b);(c,d);", {}, "one tree"),
        ("a.nwk", "(a,,b);", {}, "no name"),
        ("a.nwk", "(a,a);", {}, "named 'a'"),
        ("a.nwk", "(" * 10_001 + "a" + ")" * 10_001, {}, "limit"),
        ("a.nwk", "((a:0.1 b:0.2,c)x,d);", {}, "line 1, character 9: a comma is missing before 'b'"),
        ("a.nwk", "((a\nb,c)x,d);", {}, "line 2, character 1: a comma is missing"),
        ("a.nwk", "('tis,b);", {}, "character 2: this apostrophe"),
        ("a.nwk", "(a,b);(c,d);", {"tree": 3}, "holds 2"),
        ("a.nex", "#NEXUS\nbegin trees;\ntree t = (a,b);\nend;", {}, "NEXUS"),
        ("a.txt", "A a\n01 x\nB b\n01.1 y\n", {}, "'01' follow both the sections A and B"),
        ("a.obo", "[Term]\nname: x\n", {}, "line 1 must have one id"),
        ("a.obo", "what is this\n\n[Term]\nid: X:1\n", {}, "line 1"),
        ("a.obo", "[Term]\nid: X:1\nwhat is this\n", {}, "line 3"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_files_are_refused_with_the_cause(read, file, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(file, text, **options)


@pytest.mark.parametrize(
    ("text", "nodes", "label", "path"),
    [
        ("code,title\n0101,Horses; live\n010121,Horses; pure\n0102,Cattle; live\n010221,Cattle; pure\n",
         4, "010121", ("Horses; live", "Horses; pure")),
        ("2012 NAICS Code,2012 NAICS Title\n11,Farms\n111,Crops\n21,Mines\n", 3, "111", ("Farms", "Crops")),
        ("01 Crops\n011 Annual\n0111 Cereals\n02 Forests\n", 4, "011", ("Crops", "Annual")),
        ("code,title\n1-9,Micro\n10-49,Small\n50-249,Medium\n", 3, "10-49", ("Small",)),
    ],
)  # fmt: skip
def test_lists_of_codes_that_could_mislead(tmp_path, text, nodes, label, path):
    (tmp_path / "list.csv").write_text(text)
    tree = Taxonomy.read(tmp_path / "list.csv")
    assert (len(tree), tree.path(label)) == (nodes, path)


def test_row_numbers_are_no_codes(tmp_path):
    (tmp_path / "list.csv").write_text("id,name\n1,Toys\n2,Books\n12,Garden\n27,Food\n120,Cars\n")
    with pytest.raises(ValueError, match="say which columns"):
        Taxonomy.read(tmp_path / "list.csv")
