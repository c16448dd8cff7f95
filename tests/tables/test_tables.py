import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from labs import FIELD

from jaxsim import InputError
from jaxsim.tables import read_table, to_labels, to_numbers, write_table


@pytest.fixture
def saved(tmp_path):
    def save(text, name="t.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("id,free_riders\na,0.5\nb,2\n", [2, 3]),
        ("\ufeffid,free_riders\r\na,0.5\r\nb,2", [2, 3]),
        ("id,free_riders\ra,0.5\rb,2\r", [2, 3]),
        ("id;free_riders\na;0,5\nb;2\n", [2, 3]),
        ("sep=;\nid;free_riders\na;0,5\nb;2\n", [3, 4]),
        ('id,free_riders\na,"0,5"\nb,2\n', [2, 3]),
        ("id\tfree_riders\na\t0,5\nb\t2\n", [2, 3]),
        (" ID , Free Riders \n a , 1/2 \n b , 2 \n", [2, 3]),
        ("Lab, May 2024, all free riders\n\nid,free_riders\n\na,0.5\n,\n  \nb,2\n\n", [5, 8]),
        ('"A title\nof two lines",\nid,free_riders\na,0.5\nb,2\n', [3, 4]),
        ("id,free_riders\na,0.5,\nb,2,\n", [2, 3]),
        ('"","id","free.riders"\n"1","a",0.5\n"2","b",2\n', [2, 3]),
        ('"id" "free.riders"\n"1" "a" 0.5\n"2" "b" 2\n', [2, 3]),
        ('"id"\t"free.riders"\n"1"\t"a"\t0.5\n"2"\t"b"\t2\n', [2, 3]),
    ],
)
@pytest.mark.parametrize("how", ["columns", "known"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved, text, rows, how):
    table = read_table(saved(text), **{how: ["id", "free_riders"]})
    assert list(table) == ["id", "free_riders"]
    assert table.index.tolist() == rows
    assert list(to_labels(table, "id")) == ["a", "b"]
    assert to_numbers(table, "free_riders").tolist() == [0.5, 2]


@pytest.mark.parametrize(
    "text", ["memory\n0,5\n2\n", "Values of memory\nMemory\n0,5\n\n2\n", 'memory\n"0,5"\n2']
)
def test_one_column_may_have_decimal_commas(saved, text):
    assert to_numbers(read_table(saved(text), known=["memory", "tremble"]), "memory").tolist() == [0.5, 2]


@pytest.mark.parametrize("text", ["memroy,other\n1,2\n", "Title\nmemroy;other\n1,5;2\n2,5;3\n"])
def test_unknown_columns_keep_their_header(saved, text):
    assert list(read_table(saved(text), known=["memory"])) == ["memroy", "other"]


def test_floats_come_back_exactly_and_as_floats(tmp_path):
    values = np.random.default_rng(0).normal(size=1000) * 10.0 ** np.linspace(-20, 20, 1000)
    write_table(pd.DataFrame({"x": values, "n": range(1000)}), tmp_path / "t.csv")
    table = read_table(tmp_path / "t.csv", ["x"])
    assert table.dtypes.tolist() == [np.float64, np.int64]
    assert (table.x == values).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "no column 'x'; its columns are a, b"),
        ("Title\na;b\n1;2\n3;4\n", "its columns are a, b"),
        ("", "no column 'x'"),
        ("x,y\n", "no rows of data"),
        ("x,x\n1,2\n", "column x more than once"),
        ("x,y\n1,2\n0,5,3\n", "row 3: more cells than the header"),
        ("x,y\n0,5,3\n1,5,3\n", "row 2: more cells than the header"),
        ("x,y\n" + "1,2\n" * 300 + "0,5,3\n", "row 302: more cells than the header"),
        ('x,y\n1,2\n3,"4\n5,6\n', "row 3: a quote opens"),
        ('x,y\n1,ok\n2,"good\n3,fine\n4,5 feet 2"\n5,ok\n', "row 3: a stray quotation mark .* 3 lines"),
        ('y,x\n",1\n",2\n', "row 2: a stray quotation mark"),
        ('x;y\n1;a\n;"good\n3;"bad\n', "row 3: a stray quotation mark"),
        ('x,"y\n1,2\n3,4"\n5,6\n', "row 1: a stray quotation mark"),
        pytest.param(
            "x,y\n" + "1,a\n" * 300 + '1,"a\n' + "1,a\n" * 50_000 + '2,"', "row 302: a stray", id="far"
        ),
        ("x,y\n1,2\n\nten,3\n", "row 4: x is 'ten', which is not a number"),
        ("x\n1.100,5\n", "without thousands separators"),
        ("x\n1/0\n", "row 2: x is '1/0'"),
        ("x\n1_0\n", "row 2: x is '1_0'"),
        ('x,y\n5,1\n"1,250",2\n', "row 3: x is '1,250', which may be a decimal or thousands"),
        ("x;y\n5;1\n1.250;2\n", "row 3: x is '1.250', which may be"),
        ("x\n0,5\n1.250\n", "row 3: x is '1.250', which may be"),
    ],
)
def test_refusals_name_the_row_and_the_cause(saved, text, message):
    with pytest.raises(InputError, match=message):
        to_numbers(read_table(saved(text), ["x"]), "x")


@pytest.mark.parametrize(
    "text", ["x;y\n1,250;1\n", "x\n1,250\n0,5\n", "x;y\n1.250;1\n0.5;1\n", "x,y\n1.250,1\n"]
)
def test_the_file_can_show_that_three_digits_are_decimals(saved, text):
    assert to_numbers(read_table(saved(text), ["x"]), "x")[0] == 1.25


def test_a_text_of_several_lines_is_one_cell(saved):
    table = read_table(saved('x,y\n1,"Well, then\nfine, ""so"" be it\n\n2 times"\n2,5 feet 2"\n'), ["x"])
    assert (table.index.tolist(), table.x.tolist()) == ([2, 3], [1, 2])


def test_an_error_lists_a_dozen_columns_with_the_nearest_first():
    table = pd.DataFrame(1, [0], [*(f"q{number}" for number in range(99)), "Contribution"])
    with pytest.raises(InputError, match=r"columns are Contribution(, q\d+){11} and 88 more$"):
        read_table(table, ["contrib"])


def test_a_header_of_many_thousand_columns(saved):
    names = [f"public_goods.{number}.player.contribution" for number in range(5000)]
    path = saved(f"{','.join(names)}\n{','.join('1' * 5000)}\n")
    assert read_table(path, [names[-1]])[names[-1]].tolist() == [1]


def test_missing_values_are_nan(saved):
    table = read_table(saved("x,y\n,1\nNA,1\n.,1\n#N/A,1\n0,1\n"), ["x"])
    np.testing.assert_array_equal(to_numbers(table, "x"), [np.nan] * 4 + [0])


def test_labels_keep_their_spelling(saved):
    table = read_table(saved("x\n1.1\n1.10\n007\n"), ["x"], text=["x"])
    assert list(to_labels(table, "x")) == ["1.1", "1.10", "007"]


def test_another_encoding_must_be_named(saved):
    path = saved("año,x\n1,2\n", encoding="cp1252")
    with pytest.raises(InputError, match="not utf-8 text.*--encoding"):
        read_table(path, ["año"])
    assert read_table(path, ["año"], encoding="cp1252").x.tolist() == [2]


@pytest.mark.parametrize("name", ["t.xlsx", "t.dta", "t.sav", "t.rds", "t.RData"])
def test_a_damaged_file_is_refused(saved, name):
    with pytest.raises(InputError, match="cannot read"):
        read_table(saved("x,y\n1,2\n", name), ["x"])


def test_a_cut_workbook_is_refused(tmp_path):
    for content in ((FIELD / "lab.xls").read_bytes()[:900], b"PK\x03\x04 and no more"):
        (tmp_path / "t.xls").write_bytes(content)
        with pytest.raises(InputError, match="cannot read"):
            read_table(tmp_path / "t.xls", ["x"])


def test_workbooks(tmp_path):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="About", index=False)
        pd.DataFrame({"X ": [1.125, "0,5"], "y": 1}).to_excel(book, sheet_name="May", startrow=2, startcol=1)
        pd.DataFrame({"x": [7]}).to_excel(book, sheet_name="June", index=False)
    table = read_table(path, ["x", "y"])
    assert (table.index.tolist(), to_numbers(table, "x").tolist()) == ([4, 5], [1.125, 0.5])
    with pytest.raises(InputError, match="sheets May, June"):
        read_table(path, ["x"])
    assert read_table(path, ["x"], sheet="June").x.tolist() == [7]


def test_a_failed_formula_is_not_an_empty_cell(tmp_path):
    pd.DataFrame({"x": [1, None, "#DIV/0!"], "y": 1}).to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.raises(InputError, match="row 4: x is a formula that failed"):
        to_numbers(read_table(tmp_path / "t.xlsx", ["x"]), "x")


@pytest.mark.parametrize(
    ("stored", "is_pending", "expected"),
    [
        ("><f>1-1</f><v/>", False, None),
        ("><f>1-1</f><v>0</v>", True, None),  # as XlsxWriter leaves it
        ("><f>1-1</f><v>0</v>", False, [5, 0]),
        (' t="str"><f>""</f><v></v>', False, [5]),
    ],
)
def test_a_formula_needs_its_calculated_value(tmp_path, stored, is_pending, expected):
    pd.DataFrame({"x": [5, 77], "y": [1, None]}).to_excel(
        book := io.BytesIO(), index=False, engine="openpyxl"
    )
    with zipfile.ZipFile(book) as old, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new:
        for name in old.namelist():
            text = old.read(name).decode().replace(' t="n"><v>77</v>', stored)
            new.writestr(name, text if is_pending else text.replace('fullCalcOnLoad="1"', ""))
    table = read_table(tmp_path / "t.xlsx", ["x"])
    if expected:
        assert to_numbers(table, "x").tolist() == expected
        return
    assert to_numbers(table, "y")[0] == 1
    for convert in (to_numbers, to_labels):
        with pytest.raises(InputError, match="row 3: x is a formula that was never calculated"):
            convert(table, "x")


def test_stata_labels_are_text_only_where_asked(tmp_path):
    stored = pd.DataFrame({"role": [1, 2], "gift": [0, 5], "share": np.float32([0.1, np.nan])})
    labels = {"role": {1: "giver", 2: "taker"}, "gift": {0: "some", 5: "some"}}
    stored.to_stata(tmp_path / "t.dta", write_index=False, value_labels=labels)
    table = read_table(tmp_path / "t.dta", ["role", "gift"], text=["role"])
    assert list(to_labels(table, "role")) == ["giver", "taker"]
    assert to_numbers(table, "gift").tolist() == [0, 5]
    np.testing.assert_array_equal(to_numbers(table, "share"), [0.1, np.nan])


def test_written_text_is_no_formula_and_replaces_nothing(tmp_path):
    table = pd.DataFrame({"=who": pd.Categorical(["=1+1", "é"]), "x": [-1, 2]})
    write_table(table, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text("utf-8") == "\ufeff'=who,x\n'=1+1,-1\né,2\n"
    with pytest.raises(InputError, match="already exists"):
        write_table(table, tmp_path / "t.csv")
