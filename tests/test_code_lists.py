"""Lists as their publishers lay them out, and all that they say of each code."""

import json

import pytest
import xlwt
from commands import run

from padicfit import Taxonomy
from padicfit.taxonomy.build import nodes_of_code_column
from padicfit.taxonomy.codebook import Codebook
from padicfit.taxonomy.prefixes import are_codes


@pytest.fixture
def read(tmp_path):
    def reader(text, file="list.csv", **options):
        (tmp_path / file).write_text(text, encoding="utf-8")
        return Taxonomy.read(tmp_path / file, **options)

    return reader


def said(tree, label):
    book, node = tree.codebook, tree.codebook.node_of(label)
    synonyms = {text for owner, text in book.nodes.synonyms if owner == node}
    return (
        book.titles[node],
        synonyms,
        " ".join(text for owner, text in book.nodes.definitions if owner == node),
    )


def ids_above(tree, label):
    return [tree.ids[node] for node in tree.codebook.lineage(tree.codebook.node_of(label))]


def test_the_label_is_the_title_and_the_rest_is_evidence(read, tmp_path):
    tree = read(
        "conceptType,conceptUri,preferredLabel,altLabels,status,modifiedDate,scopeNote,description,code\n"
        'Occupation,http://example.org/a,barista,"coffee maker\nespresso operator",released,2024-01-25,'
        "Excludes bar staff.,Baristas prepare coffee.,5132.1\n"
        "Occupation,http://example.org/b,barrister,advocate,released,2024-01-26,,They plead.,2611.1\n"
    )
    assert said(tree, "5132.1") == (
        "barista",
        {"coffee maker", "espresso operator"},
        "Baristas prepare coffee.",
    )
    used = {column: role for column, role in tree.codebook.nodes.columns_used if role != "not used"}
    assert used == {
        "preferredLabel": "title",
        "altLabels": "synonyms",
        "scopeNote": "definitions",
        "description": "definitions",
        "code": "id",
    }
    tree.save(tmp_path / "saved.json")
    saved = Taxonomy.read(tmp_path / "saved.json")
    assert (said(saved, "5132.1"), saved.codebook.columns_note) == (
        said(tree, "5132.1"),
        tree.codebook.columns_note,
    )


@pytest.mark.parametrize(
    ("text", "synonyms", "definition"),
    [
        (
            "code,title,includes\n75,Food,\n751,Baker,bread maker; pie maker\n",
            {"bread maker", "pie maker"},
            "",
        ),
        (
            'code,title,synonyms\n75,Food,\n751,Baker,"bread maker, pie maker"\n',
            {"bread maker", "pie maker"},
            "",
        ),
        ('code,title\n75,Food\n751,Baker\n751,"Apprentice, bakery"\n751,Baker\n', {"Apprentice, bakery"}, ""),
        (
            "code,title,index\n75,Food,\n751,Baker,bread maker\n,,pie maker\n",
            {"bread maker", "pie maker"},
            "",
        ),
        ("code,title_en,title_fr\n75,Food,Vivres\n751,Baker,Boulanger\n", {"Boulanger"}, ""),
        ("code,lang,title\n75,en,Food\n751,en,Baker\n75,de,Kost\n751,de,Bäcker\n", {"Bäcker"}, ""),
        ("CODE,BG,DE,EN\n75,Храна,Kost,Food\n751,Хлебар,Bäcker,Baker\n", {"Хлебар", "Bäcker"}, ""),
        (
            "koodi,taso,otsikko,muut\n75,2,Food,\n751,3,Baker,leipuri|kondiittori\n",
            {"leipuri", "kondiittori"},
            "",
        ),
        (
            "code,kind,text\n75,main,Food\n751,main,Baker\n751,inclusion,Pies\n751,exclusion,Cook\n",
            {"Pies"},
            "",
        ),
        ("code,description,title\n75,They feed.,Food\n751,They bake.,Baker\n", set(), "They bake."),
        ("Schlüssel,Bezeichnung,Umfasst nicht\n75,Food,\n751,Baker,Köche\n", set(), ""),
        ("code,title,muualla\n751,Baker,kokit 5120\n5120,Cook,leipurit 751.1\n751.1,Pies,\n", set(), ""),
        ("id,uri,text\n750,x://a/750,Cook\n751,x://a/751,Baker\n", set(), ""),
        ("code,title,group name\n751,Baker,Food\n752,Cook,Food\n", set(), ""),
        ("id,parent,text,isLeaf,unit\n75,#,75 - Food,0,n/a\n751,75,751 - Baker,1,litre\n", set(), ""),
        (
            "code,title\n75,Food\n751,Baker\n******,Cooks\nSource: our own office,\n",
            set(),
            "",
        ),
        (
            "Level,ISCO 08 Code,Title EN,Definition,Included occupations,Excluded occupations\n2,75,Food,,,\n"
            '3,751,Baker,They bake.,"Examples of the occupations classified here:\n'
            '- Pie maker\n- Confectioner",'
            '"Some related occupations classified elsewhere:\n- Cook - 5120"\n',
            {"Pie maker", "Confectioner"},
            "They bake.",
        ),
        (
            "Order,Level,Code,Parent,Description,This item includes,This item excludes,"
            "Reference to ISIC Rev. 4\n"
            "398481,1,75,,Food,,,75\n"
            '398482,2,751,75,Baker,"This class includes:\n- bread\n- pies",- pasta,751\n',
            {"bread", "pies"},
            "",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_all_that_a_list_says_of_a_code(read, text, synonyms, definition):
    tree = read(text)
    assert said(tree, "751") == ("Baker", synonyms, definition)
    assert not [id for id in tree.ids if not id[0].isdigit()]


@pytest.mark.parametrize(
    ("text", "synonyms", "definition"),
    [
        ("They bake. Excludes: cooks; chefs.", set(), "They bake."),
        ("They bake. Excludes cooks. They sell.", set(), "They bake. They sell."),
        ("They bake. Cooks are classified elsewhere. They sell.", set(), "They bake. They sell."),
        ("They bake goods not classified elsewhere.", set(), "They bake goods not classified elsewhere."),
        ("They bake bread (except rye), other than at home.", set(), "They bake bread."),
        ("They bake (excludes cooks).", set(), "They bake"),
        ("They bake, but this does not include cooking.", set(), "They bake"),
        ("They feed people excluded from school.", set(), "They feed people excluded from school."),
        ("They bake. For stews, go to 5120.", set(), "They bake."),
        ("They bake.\nExclusions\n- cooks\n- chefs\nInclusions:\n- pie makers", {"pie makers"}, "They bake."),
        ("They bake.\n\nIllustrative Examples:\nPie shops\n\nCross-References. Those in--\nCafes",
         {"Pie shops"}, "They bake."),
        ("Ils cuisent.\nCette classe ne comprend pas :\n- les cuisiniers", set(), "Ils cuisent."),
        ("Sie backen.\nDiese Klasse umfasst nicht:\n- Köche", set(), "Sie backen."),
        ("Hornean. No se incluyen los cocineros.", set(), "Hornean."),
    ],
)  # fmt: skip
def test_exclusions_within_a_definition_are_no_evidence(read, text, synonyms, definition):
    tree = read(f'code,title,definition\n7512,Baker,"{text}"\n5120,Cook,\n')
    assert said(tree, "7512") == ("Baker", synonyms, definition)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.csv", "id,text,parent\nTOTAL,All,#\n0,0 - Food,TOTAL\n00,00 - Live animals,0\n"),
        ("a.csv", "clave,rótulo,padre\nTOTAL,All,\n0,Food,TOTAL\n00,Live animals,0\n"),
        (
            "a.json",
            '{"more": false, "results": [{"id": "TOTAL", "text": "All", "parent": "#"}, {"id": 0, '
            '"text": "0 - Food", "parent": "TOTAL"}, '
            '{"id": "00", "text": "00 - Live animals", "parent": 0}]}',
        ),
        (
            "nested",
            '[{"code": "TOTAL", "title": {"en": "All"}, "items": [{"code": "0", "title": {"en": "Food"}, '
            '"items": [{"code": "00", "title": {"en": "Live animals"}, "items": []}]}]}]',
        ),
    ],
    ids=["csv", "spanish", "json", "nested"],
)
def test_a_list_with_parents(read, file, text):
    tree = read(text, file)
    assert (tree.ids, tree.path("00")) == (["TOTAL", "0", "00"], ("All", "Food", "Live animals"))


def test_a_parent_typed_another_way_is_no_new_root(read):
    assert read("id,parent\nALL,\na,all\nb,All\n").children("ALL") == ["a", "b"]
    assert read("id,parent\n1,NaN\n2,１\n3,n/a\n").paths() == ["1", "1 > 2", "3"]


def test_a_text_file_with_three_columns_is_a_table(read):
    tree = read("Code\tTitle\tExcludes\n75\tFood\t\n751\tBaker\tcooks\n", "list.txt")
    assert said(tree, "751") == ("Baker", set(), "")


def workbook(path, **sheets):
    book = xlwt.Workbook()
    for title, rows in sheets.items():
        sheet = book.add_sheet(title)
        for i, row in enumerate(rows):
            for j, cell in enumerate(row):
                sheet.write(i, j, cell)
    book.save(path)
    return path


def test_an_xls_workbook(tmp_path):
    rows = [["Our trades"], [], ["Code", "Title"], [7, "Crafts"], [75, "Food"]]
    assert Taxonomy.read(workbook(tmp_path / "list.xls", trades=rows)).path(75) == ("Crafts", "Food")


NOTES = [["About this list"], ["It replaces the list of 2000."]]
TRADES = [["Code", "Title"], ["7", "Crafts"], ["75", "Food"], ["751", "Bakers"], ["752", "Cooks"]]


def test_the_one_sheet_with_a_tree_is_the_list(tmp_path):
    tree = Taxonomy.read(workbook(tmp_path / "list.xls", Notes=NOTES, Structure=TRADES))
    assert tree.path("751") == ("Crafts", "Food", "Bakers")
    assert tree.codebook.columns_note.startswith("sheet: 'Structure'")


def test_fit_asks_which_of_two_trees_and_takes_the_answer(tmp_path):
    file = workbook(tmp_path / "list.xls", Notes=NOTES, Old=TRADES[:3], New=TRADES)
    (data := tmp_path / "answers.csv").write_text("answer\nbaker\ncook\n")
    command = "fit", data, "--target", "job", "--y-taxonomy", file
    assert "has the sheets ['Old', 'New']; choose one with --sheet" in run(*command).err
    assert "classes: 2" in run(*command, "--sheet", "New").out


def test_json_with_more_than_its_records(read):
    records = [{"key": "01", "name": "Crops"}, {"key": "01.1", "name": "Rice"}]
    assert read(json.dumps({"rev-2": records}), "a.json").path("01.1") == ("Crops", "Rice")
    tree = {"id": "all", "children": [{"id": "01", "name": "Crops"}, {"id": "02", "name": "Herds"}]}
    assert read(json.dumps({"codes": ["01", "02"], "tree": tree}), "a.json").path("02") == ("all", "Herds")
    names = read('{"751": ["Baker", "pie maker"], "752": []}', "a.json")
    assert (said(names, "751"), said(names, "752")) == (("Baker", {"pie maker"}, ""), ("", set(), ""))


@pytest.mark.parametrize(
    "text",
    [
        "code,label_de,label_en\n751,Bäcker,Baker\n752,Koch,Cook\n",
        "TradeName,code,TradeLabel\nBaker,751,A_BAKE\nCook,752,A_COOK\n",
        "trd,sector,wording\n751,F,Baker\n752,F,Cook\n",
    ],
)
def test_the_title_is_the_readable_english_name(read, text):
    assert said(read(text), "751")[0] == "Baker"


def test_other_shapes_of_json(read):
    assert read('{"01": "Crops", "01.1": "Rice"}', "a.json").path("01.1") == ("Crops", "Rice")
    assert read('["a > b", "a > c"]', "a.json").paths() == ["a", "a > b", "a > c"]
    assert read('{"name": "a", "children": [{"name": "b"}]}', "a.json").paths() == ["a", "a > b"]
    records = [{"k": "1.10", "t": "Rice", "synonyms": ["paddy", "basmati"]}]
    assert said(read(json.dumps(records), "a.json", id="k", name="t"), "1.10") == (
        "Rice",
        {"paddy", "basmati"},
        "",
    )
    for text, message in [('{"a": [', "cannot be read as JSON"), ("[" * 10**5, "as JSON"), ("{}", "no list")]:
        with pytest.raises(ValueError, match=message):
            read(text, "a.json")


def test_an_error_in_json_names_the_record(read):
    with pytest.raises(ValueError, match="record 2, column 'id': the cell is blank"):
        read('[{"id": "a", "parent": ""}, {"id": "", "parent": "a"}]', "a.json")


def test_the_command_names_the_columns_and_says_if_there_are_no_titles(tmp_path):
    (file := tmp_path / "list.csv").write_text("id,text,parent,level\n0,Food,,1\n00,Meat,0,2\n")
    assert "title: 'text'; parent: 'parent'; not used: 'level'" in run("encode", file).err
    file.write_text("id,parent\n0,\n00,0\n")
    assert "no titles" in run("encode", file).err


TURTLE = """# Trades
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix : <http://example.org/> .
:scheme a skos:ConceptScheme ; skos:prefLabel "Trades" .
:food a skos:Concept ; skos:notation "75" ; skos:prefLabel "Vivres"@fr, "Food"@en ; skos:narrower :cook .
:cook skos:notation "752" ; skos:prefLabel "Cook" .
:baker a skos:Concept ; skos:broader :food ; skos:notation "751" ; skos:prefLabel "Bäcker"@de, "Baker"@en ;
    skos:altLabel "pie maker"@en ; skos:definition "They bake. Excludes: cooks."@en .
"""


@pytest.mark.parametrize("file", ["a.ttl", "a.txt", "a.rdf", "a.xml"])
def test_skos(read, file):
    from rdflib import Graph

    is_turtle = file in ("a.ttl", "a.txt")
    tree = read(TURTLE if is_turtle else Graph().parse(data=TURTLE).serialize(format="xml"), file)
    assert (tree.ids, tree.path("http://example.org/cook")) == (["75", "751", "752"], ("Food", "Cook"))
    assert said(tree, "751") == ("Baker", {"Bäcker", "pie maker"}, "They bake.")


def test_skos_without_notations_and_files_that_are_no_skos(read):
    tree = read(TURTLE.replace("skos:notation", "skos:editorialNote"), "a.ttl")
    assert tree.path("Baker") == tree.path("http://example.org/baker") == ("Food", "Baker")
    with pytest.raises(ValueError, match=r"a\.ttl: it cannot be read as Turtle"):
        read(TURTLE[:-9], "a.ttl")
    with pytest.raises(ValueError, match="no SKOS concepts"):
        read('<RDF xmlns="http://www.w3.org/1999/02/22-rdf-syntax-ns#"/>', "a.xml")
    for start in ('<?xml version="1.0"?>', "", "<!DOCTYPE html>"):
        with pytest.raises(ValueError, match="XML or HTML, but not SKOS"):
            read(start + "<list>\n<code>A00</code>\n<code>A01</code>\n</list>", "a.xml")


def test_xml_brings_in_no_other_file(read, tmp_path):
    (other := tmp_path / "other.txt").write_text("private")
    tree = read(
        f'<?xml version="1.0"?><!DOCTYPE r [<!ENTITY other SYSTEM "{other.as_uri()}">]>'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
        'xmlns:skos="http://www.w3.org/2004/02/skos/core#"><skos:Concept rdf:about="a">'
        "<skos:prefLabel>Food&other;</skos:prefLabel></skos:Concept></rdf:RDF>",
        "a.rdf",
    )
    assert tree.names == ["Food"]


@pytest.mark.parametrize(
    "link", ["X:1! root", 'X:1{source="a"}', 'X:1 {source="a {b}"}', 'X:1 {a="!"} ! root']
)
def test_obo_remarks_make_no_parent_and_synonyms_are_kept(read, link):
    term = f'id: X:2\nname: ant\nis_a: {link}\nsynonym: "emmet" EXACT []\ndef: "A \\"bug\\"." [a:b]\n'
    tree = read(f"[Term]\nid: X:1\n\n[Term]\n{term}", "a.obo")
    assert (tree.ids, said(tree, "X:2")) == (["X:1", "X:2"], ("ant", {"emmet"}, 'A "bug".'))


def test_a_newick_comment_before_a_length(read):
    assert read("(a:[&r=1] 0.1,b:1);", "a.nwk").children("mrca(a, b)") == ["a", "b"]


def test_a_first_row_that_may_be_a_root(read):
    assert read("Lamps\nLamps > Desk\nTools > Saws\n").children() == ["Lamps", "Tools"]
    assert read("Category\nTools\nTools > Saws\n").children() == ["Tools"]
    assert read("Lamps\nTools\nTools > Saws\n", header=False).children() == ["Lamps", "Tools"]
    with pytest.warns(UserWarning, match="--no-header"):
        assert read("Lamps\nTools > Awls\nTools > Saws\n").children() == ["Tools"]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.csv", "code,title\n1{0},Managers\n11{0},Chiefs\n111{0},Officials\n2{0},Experts\n"),
        ("a.csv", "1{0},Managers\n11{0},Chiefs\n111{0},Officials\n2{0},Experts\n"),
        ("a.csv", "id,parent,name\n1{0},,Managers\n11{0},1{0},Chiefs\n111{0},11{0},Officials\n"),
        ("a.csv", "level,code,title\n1,1{0},Managers\n2,11{0},Chiefs\n3,111{0},Officials\n"),
        ("a.txt", "1{0} Managers\n11{0} Chiefs\n111{0} Officials\n"),
    ],
)
def test_codes_that_were_saved_as_floats(read, file, text):
    tree = read(text.format(".0"), file)
    assert (tree, ids_above(tree, "111")) == (read(text.format(""), file), ["1", "11", "111"])


ARMY = "0,Forces\n1,Officers\n11,Commissioned\n110,Captains\n"
CIVIL = "1,Managers\n11,Chiefs\n111,Officials\n2,Experts\n21,Scientists\n211,Physicists\n"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("code,title\n" + CIVIL + ARMY, 9),
        ("code,title\n" + ARMY + CIVIL, 6),
        ("code,title\n" + "".join(sorted((ARMY + CIVIL).splitlines(keepends=True))), 4),
        ("code,title\n1,Farming\n11,Crops\n111,Rice\n10,Food\n101,Meat\n11,Drinks\n110,Wine\n", 7),
        ("id,parent,name\n1,,Managers\n11,1,Chiefs\n2,,Experts\n21,2,Chemists\n0,,Forces\n1,0,Officers\n", 7),
    ],
    ids=["last", "first", "sorted", "divisions", "parents"],
)
def test_a_list_that_lost_its_leading_zeros_is_refused(read, text, line):
    with pytest.raises(ValueError, match=f"line {line}: the code 1+ .* lost its leading zero"):
        read(text)


def test_further_rows_are_not_taken_for_lost_zeros(read):
    assert said(read("code,title\n" + CIVIL + "11,Bosses\n"), "11")[1] == {"Bosses"}
    assert said(read("code,title\n" + CIVIL.replace("111,", "11,Bosses\n111,")), "11")[1] == {"Bosses"}
    assert said(read("code,title\n01,Officers\n" + CIVIL + "11,Bosses\n3,Clerks\n"), "11")[1] == {"Bosses"}


def test_a_zero_after_the_dot_stays_where_other_codes_show_that_it_counts(read):
    assert read("code,title\n11,Drinks\n11.0,Drinks\n11.01,Spirits\n").ids == ["11", "11.0", "11.01"]


def test_a_list_with_unrelated_columns_of_codes_must_say_which_is_meant(read):
    with pytest.raises(ValueError, match="say which columns"):
        read("Old,Old Name,New,New Name\n201000,Animals,101015,Cats\n311000,Ores,111015,Mica\n")


def test_a_list_that_is_linked_by_uris_is_labelled_by_its_codes(read):
    tree = read("uri,broaderUri,code,label,altLabels\nx://f,,0,Food,\nx://l,x://f,00,Live animals,cattle\n")
    assert tree.ids == ["0", "00"] and tree.path("x://l") == ("Food", "Live animals")
    assert said(tree, "00")[1] == {"cattle"}


def test_a_footnote_under_columns_of_levels_is_no_node(read):
    tree = read(
        "Major,Unit,Title\n1,,Managers\n,111,Chiefs\n,112,Owners\n2,,Experts\n,211,Chemists\nSource: ONS,,\n"
    )
    assert sorted(tree.ids) == ["1", "111", "112", "2", "211"]


def test_a_column_for_the_codes_of_each_level(read):
    tree = read(
        "Major Group,Minor Group,Broad Group,Detailed,\n15-0000,,,,Computing\n,15-1200,,,Computer\n"
        ",,15-1250,,Software\n,,,15-1252,Developers\n,,,15-1253,Testers\n,,,15-1254,Designers\n"
        "17-0000,,,,Engineering\n"
    )
    assert tree.path("151252") == ("Computing", "Computer", "Software", "Developers")


def test_a_row_for_each_leaf_with_the_codes_and_titles_of_its_groups(read):
    tree = read(
        "Segment,Segment Name,Family,Family Name,Class,Class Name\n100000,Live,101000,Animals,101015,Cats\n"
        "100000,Live,101000,Animals,101016,Dogs\n110000,Mineral,111000,Ores,111015,Mica\n"
    )
    assert tree.path("101016") == ("Live", "Animals", "Dogs")


def test_lists_without_codes_have_evidence_too(read):
    tree = read("category,keywords,description\nTools,,\nTools > Saws,handsaw|hacksaw,They cut.\n")
    assert said(tree, "Saws") == ("Saws", {"handsaw", "hacksaw"}, "They cut.")
    tree = read("label,description\nBilling,About invoices.\nShipping,About parcels.\n")
    assert said(tree, "Billing") == ("Billing", set(), "About invoices.")


@pytest.mark.parametrize("id", ["code", "id"])
def test_titles_of_leaves_are_no_paths_and_may_repeat(read, id):
    tree = read(
        f"{id},text\n010121,Horses; pure\n010129,Horses; other\n010221,Cattle; pure\n010229,Cattle; other\n"
    )
    assert tree.path("010129")[-2:] == ("01012", "Horses; other")
    assert read("SIC,What\n2,Mining\n21,Mining\n210,Mining\n").names == ["Mining"] * 3


def test_an_outline_that_a_code_heads():
    leaves = ["0110.1", "2654.1", "2654.1.7", *(f"2654.{k}" for k in range(2, 12)), "5132.1"]
    for groups in ([], ["0", "01", "011", "0110", "2", "26", "265", "2654", "5", "51", "513", "5132"]):
        tree = Taxonomy.from_codes(groups + leaves)
        assert ids_above(tree, "2654.10") == ["2", "26", "265", "2654", "2654.10"]
        assert tree.ids[tree.codebook.find("2659.1").node] == "265"


@pytest.mark.parametrize(
    ("labels", "distinct"),
    [
        ("12345678-1 12345678-2", 2),
        ("12345678-1 12345678 22345678-2", 2),
        ("A1-1 A11 B2 C333", 4),
        ("A1-1 A1-2 A11 A123", 4),
        ("I21.9 I219 I10", 2),
        ("I21.9 I219 I2.19", 3),
        ("11-1011 111011 11-1021", 2),
        ("-8 8 81 811 -81", 5),
        ("N/A NA N10.1 N10.2", 4),
    ],
)
def test_spellings_are_one_code_only_where_the_column_shows_it(labels, distinct):
    nodes, ends = nodes_of_code_column(labels.split())
    assert len(set(ends.tolist())) == distinct
    book = Codebook.from_state(Codebook(nodes).state())
    assert [book.node_of(label) for label in labels.split()] == ends.tolist()


def test_a_list_tells_apart_all_that_it_lists():
    assert len({Taxonomy.from_codes(["A1-1", "A11", "A1-2"]).encode(code) for code in ("A1-1", "A11")}) == 2
    tree = Taxonomy.from_codes(["03000000-1", "03100000-2", "8", "81"])
    assert [label in tree for label in ("03100000", "03100000-3", "-8", "+8")] == [True, False, False, False]


def test_a_few_negative_codes_stand_beside_the_tree():
    labels = ["1111", "1112", "8111", "9111", "-8", "-9", "-99", "2111"]
    assert are_codes(labels)
    assert not are_codes([str(k) for k in range(-300, 900, 7)])
    nodes, ends = nodes_of_code_column(labels)
    assert Codebook(nodes).depths[ends].tolist() == [4, 4, 4, 4, 1, 1, 1, 4]


def test_a_codebook_of_format_2_matches_codes_as_it_did():
    state = Taxonomy.from_codes(["8", "81"]).codebook.state()
    for later in ("synonyms", "definitions", "columns_used"):
        del state[later]
    earlier = Codebook.from_state(state | {"scheme": ["prefixes", False, []]})
    assert earlier.node_of("-8") == Codebook.from_state(earlier.state()).node_of("-8") == earlier.node_of("8")
    assert not (earlier.nodes.synonyms or earlier.nodes.columns_used)


def test_further_roots_leave_every_node_in_its_place():
    book = Taxonomy.from_codes(["1", "11"]).codebook.with_roots(["-9", "0"])
    assert (book.ids, book.parents.tolist(), book.p) == (["1", "11", "-9", "0"], [-1, 0, -1, -1], 5)
