import json
from itertools import product

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from padicfit import Taxonomy, TaxonomyRegressor
from padicfit.columns.labels import locate, read_column
from padicfit.taxonomy.codebook import Codebook
from padicfit.taxonomy.labels import key_of, reading_of

ICD = "A00-B99 A00-A09 A00 A00.0 A00.1 A01 A15-A19 A15 A15.0"
UNSPSC = "10000000 10100000 10101500 10101501 10101510 10101511 11000000 11100000 11101500 11101501"
SOC = "11-0000 11-1000 11-1010 11-1011 11-9000 11-9110 11-9111 13-0000 13-1000"
CPV = "03000000-1 03100000-2 03110000-5 30000000-9 30100000-0 31000000-6 31100000-7"


def ids_above(codebook, label):
    (place,) = locate([label], codebook, "x").places
    return " ".join(codebook.ids[node] for node in codebook.lineage(place.node)) + " ?" * bool(place.unknown)


@pytest.mark.parametrize(
    ("codes", "label", "expected"),
    [
        ("A00.1 A00.2 B11.1", "A00.9", "A A0 A00 ?"),
        ("A00.1 A00.2 B11.1", "a002", "A A0 A00 A00.2"),
        ("A00.1 A00.2 B11.1", "Burns", " ?"),
        ("A00.0 A00.1 A01.0", "A00.1", "A A0 A00 A00.1"),
        ("1111 1112 2111", "1112", "1 11 111 1112"),
        ("0111 0112 1010", "0112", "01 011 0112"),
        ("111110 111120 112111", "111120", "11 111 1111 11112 111120"),
        ("01.11 06.10 06.20", "0610", "06 06.1 06.10"),
        ("06 06.1 06.10", "06.10", "06 06.1 06.10"),
        ("0 03 031 0310", "0310", "0 03 031 0310"),
        ("01 0101 010121 010129", "0101.30", "01 0101 ?"),
        ("01.01 0101.21 0101.29", "010121", "01 01.01 0101.21"),
        ("A A01 A01A A01AA A01AA01", "A01AA02", "A A01 A01A A01AA ?"),
        ("31-33 311 3133 321", "3133", "31-33 313 3133"),
        ("31-33 311 321", "339", "31-33 ?"),
        ("31-33 311 321", "31 – 33", "31-33"),
        ("31-33 311111 311119 423110", "311119", "31-33 311 3111 31111 311119"),
        (ICD, "A00.1", "A00-B99 A00-A09 A00 A00.1"),
        (ICD, "A16.2", "A00-B99 A15-A19 ?"),
        (ICD, "B20", "A00-B99 ?"),
        ("I A00-A09 A00 IX I00-I02 I01", "I01", "IX I00-I02 I01"),
        ("A 01 01.1 02 B 05 05.1", "05.2", "B 05 ?"),
        ("1000 1100 1110 1111", "1111", "1000 1100 1110 1111"),
        ("1000 1100 1110 unknown", "1110", "1000 1100 1110"),
        ("N10.1 N10.2 TBD -", "TBD", "TBD"),
        ("N10.1 N10.2 NA -", "Nose", " ?"),
        ("1000 1100 1110 1111", "1120", "1000 1100 ?"),
        ("11-0000 11-1000 11-1011", "11-1011", "11-0000 11-1000 11-1011"),
        (SOC, "11-1011", "11-0000 11-1000 11-1010 11-1011"),
        (SOC, "119111", "11-0000 11-9000 11-9110 11-9111"),
        (UNSPSC, "10101511", "10000000 10100000 10101500 10101511"),
        (UNSPSC, "11101519", "11000000 11100000 11101500 ?"),
        (CPV, "03110000", "03000000-1 03100000-2 03110000-5"),
        (CPV, "31100000-7", "31000000-6 31100000-7"),
        ("1.1.1.1 1.1.1.10 1.11.1.1 11.1.1.1", "1.1.1.10", "1 1.1 1.1.1 1.1.1.10"),
        ("1 2 3 4 5 6 7 8 9 10 11", "11", "11"),
    ],
)
def test_a_code_lies_under_its_ancestors(codes, label, expected):
    codebook = Taxonomy.from_codes(codes.split()).codebook
    assert ids_above(codebook, label) == expected
    assert ids_above(Codebook.from_state(json.loads(json.dumps(codebook.state()))), label) == expected


@given(st.lists(st.text("01A.-", min_size=1, max_size=5), min_size=1, max_size=8), st.randoms())
def test_any_codes_make_a_tree_whatever_their_order(codes, random):
    codebook, nodes, style = read_column(codes, "codes")
    assert codebook.state() == read_column(random.sample(codes, len(codes)), "codes").codebook.state()
    assert not codebook.implied[nodes].any()
    for labels in (codes, style.write(codebook, nodes).tolist()):
        assert locate(labels, codebook, "x").nodes.tolist() == nodes.tolist()


@pytest.mark.parametrize(
    ("cells", "description"),
    [
        (["A00.1", "A00.2", "B11.1", "unknown"], "codes, 4 levels"),
        ([1111, 1112, 2111], "codes, 4 levels"),
        (["31-33 Manufacturing", "311 Food", "321 - Wood"], "codes, 2 levels"),
        (["1.9", "1.10", "2.1"], "outline numbers, 2 levels"),
        (["Home/Kitchen/Pans", "Home/Kitchen/Pots"], "paths split at '/', 3 levels"),
        (["/Arts/Film", "/Arts/Music", "/News"], "paths split at '/', 2 levels"),
        (["Home / Audio/Video", "Home / Pans"], "paths split at '/', 2 levels"),
        (["Home|Pans", "Home|Pots", "Toys"], "paths split at '|', 2 levels"),
        (["Home::Pans", "Home::Pots"], "paths split at '::', 2 levels"),
        (["k__Bacteria; p__Firmicutes; c__Bacilli; o__; f__"], "paths split at ';', 3 levels"),
        (["Home > Audio/Video", "Home > Audio/Books"], "paths, 2 levels"),
        ([r"a\>b > c", "d>e > f"], "paths, 2 levels"),
        ([("a", "b"), ("a", "c")], "paths, 2 levels"),
        (["Audio/Video", "Toys", "Books"], "names"),
        (["Audio/Video", "Bed/Bath", "N/A"], "names"),
        (["Action|Comedy", "Action|Drama", "Comedy|Drama", "Drama"], "names"),
        (["baker and/or cook", "cuts hair; shaves; sweeps", "nurse"], "names"),
        (["10 mm bolt", "12 mm nut", "20 litre drum"], "names"),
        (["class1", "class2", "class10"], "names"),
        (["NA", "EU", "US"], "names"),
        (list(range(120)), "names"),
        ([f"c{k}" for k in range(1, 15)], "names"),
    ],
)
def test_a_column_shows_how_to_read_it_and_is_written_back_as_it_came(cells, description):
    codebook, nodes, style = read_column(cells)
    assert style.describe(codebook) == description
    assert reading_of(map(key_of, cells)) == description.replace("outline numbers", "codes")[:5]
    assert style.write(codebook, nodes).tolist() == cells
    assert locate(cells, codebook, "x").nodes.tolist() == nodes.tolist()


def test_codes_that_merely_end_in_zeros_are_not_padded():
    for codes in (map("".join, product("0123", repeat=4)), (f"{k / 10:05.1f}" for k in range(10, 3000))):
        codebook, nodes, _ = read_column(list(codes))
        assert (codebook.depths[nodes] == codebook.height).all()


@pytest.mark.parametrize(
    ("cells", "reading", "paths"),
    [
        (["Audio/Video", "Toys"], "/", [("Audio", "Video"), ("Toys",)]),
        (["Audio|Video", "Toys"], "paths", [("Audio", "Video"), ("Toys",)]),
        (["A1", "a > b"], "names", [("A1",), ("a > b",)]),
        (["qa", "qb"], "codes", [("q", "qa"), ("q", "qb")]),
        (["5.1", "5.12"], "outline", [("5", "5.1"), ("5", "5.12")]),
    ],
)
def test_one_word_overrides_the_reading(cells, reading, paths):
    codebook, nodes, style = read_column(cells, reading)
    assert list(map(codebook.path, nodes)) == paths
    assert style.write(codebook, nodes).tolist() == cells
    with pytest.raises(ValueError, match="got 'code'"):
        read_column(cells, "code")


def test_ids_titles_and_paths_find_the_same_node():
    titles = {"01": "Crops", "01.1": "Grain", "01.11": "Rice", "01.11.0": "Rice", "01.12": "Oats"}
    tree = Taxonomy.from_codes(titles, titles)
    labels = [
        "01.12",
        "0112",
        "Oats",
        "01.12 Oats",
        "Crops > Grain > Oats",
        "Crops/Grain/Oats",
    ]
    assert len(set(map(tree.encode, labels))) == 1
    assert tree.encode("Rice") == tree.encode("01.11.0")
    rice = read_column(["01.11"], tree).nodes
    for label, written in [
        ("0112", "0111"),
        (112, "0111"),
        ("01.12", "01.11"),
        ("Crops/Grain/Oats", "Crops/Grain/Rice"),
    ]:
        codebook, _, style = read_column([label], tree)
        assert style.write(codebook, rice).tolist() == [written]


def test_integers_that_lost_their_leading_zero_find_their_codes():
    tree = Taxonomy.from_codes(["0111", "0141", "1410"])
    codebook, nodes, style = read_column([141, 1410], tree)
    assert [tree.ids[node] for node in nodes] == ["0141", "1410"]
    assert style.write(codebook, nodes).tolist() == [141, 1410]
    assert read_column(["141.0", "1410.0"], tree).nodes.tolist() == nodes.tolist()
    assert ids_above(codebook, "141") == "1 14 141"


def test_implied_groups_have_no_title():
    codebook = Taxonomy.from_codes(["01.11"], {"01.11": "Rice"}).codebook
    assert (codebook.titles, codebook.implied.tolist()) == (["", "", "Rice"], [True, True, False])


def test_a_version_1_codebook_reads_codes_as_it_did():
    ids = ["31-33", "311", "A00", "A00.1"]
    state = {"p": "5", "form": "id", "prefixes": "codes", "depths": [1, 1, 1, 2], "names": ids, "ids": ids}
    codebook = Codebook.from_state(state | {"several_parents": 0, "digits": None})
    assert codebook.codes.tolist() == [1, 2, 3, 8]
    assert [ids_above(codebook, label) for label in ("321", "A001", "A00.12")] == [
        " ?",
        "A00 ?",
        "A00 A00.1 ?",
    ]


def test_a_model_reads_new_labels_as_it_read_its_training_rows():
    y = ["Gut/Cholera", "Gut/Cholera", "Skin/Pox", "Skin/Rash"]
    model = TaxonomyRegressor().fit(["A00.1", "A00.2", "B11.1", "B12.1"], y)
    assert model.predict(["A00.9", "B119"]).tolist() == ["Gut/Cholera", "Skin/Pox"]


def test_a_target_in_rank_columns_keeps_each_name_in_its_rank():
    y = pd.DataFrame([["Gastropoda", None, "Acteonidae"], [None, "Neogastropoda", "NA"]])
    predicted = TaxonomyRegressor().fit(["a", "b"], y).predict(["a", "b"]).tolist()
    assert predicted == [["Gastropoda", None, "Acteonidae"], ["Gastropoda", "Neogastropoda", None]]
    assert Taxonomy.from_paths(y).path("Neogastropoda") == ("Gastropoda", "Neogastropoda")
    assert Taxonomy.from_paths([("Fruit", "Apple"), ("", "Pear")]).path("Pear") == ("Fruit", "Pear")


@pytest.mark.parametrize(
    ("cells", "distinct"),
    [
        (["1.5V", "15V", "9V", "12V"], 4),
        (["12.5V", "125V", "9V"], 3),
        (["1.5", "15", "2.0", "20"], 4),
        (["10.11", "1011", "10.12", "20.11"], 3),
        (["62.01Z", "6201Z", "62.02A"], 2),
    ],
)
def test_a_dot_is_optional_in_a_code_but_not_in_a_quantity(cells, distinct):
    assert len(set(read_column(cells).nodes.tolist())) == distinct


@pytest.mark.parametrize(
    ("cells", "reading"),
    [
        (["1-9", "10-19", "20-49", "50+"], "names"),
        (["2024-01-05", "2024-02-06"], "names"),
        (["05.01.2024", "06.02.2024"], "names"),
        (["12 pack cola", "6 pack beer", "24 cans"], "names"),
        (["A10BA02 metformin", "N02BE01 paracetamol", "N02BA01 aspirin"], "codes"),
    ],
)
def test_what_only_looks_like_codes(cells, reading):
    assert reading_of(cells) == reading
