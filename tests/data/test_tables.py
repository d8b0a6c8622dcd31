"""`read_table` gives the same table however the file was saved, or says what is ambiguous."""

import gzip

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import cutzoo as cz

pytestmark = pytest.mark.filterwarnings("error")

TABLE = pd.DataFrame(
    {
        "id": ["P1", "P2", "P3", "P4", "P5"],
        "time": [2282, 148, 1456, 30, 977],
        "event": [0, 1, 1, 0, 1],
        "Âge (ans)": [38.5, np.nan, 47.25, 1040.5, 64.0],
        "état": ["vivant", "décédé", "décédé", "vivant", "décédé"],
    }
)
CSV = TABLE.to_csv(index=False, lineterminator="\n")
SEMICOLONS = TABLE.to_csv(index=False, lineterminator="\n", sep=";", decimal=",")
TABS = CSV.replace(",", "\t")
HEADER, BODY = CSV.split("\n", 1)
CBIOPORTAL = "#Patient\tTime\tStatus\tAge\tState\n" * 2 + "#STRING\tNUMBER\t\t\t\n#1\t1\t1\t1\t1\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="cohort.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return cz.read_table(path, **options)

    return read


SAME = {
    "plain": CSV,
    "tabs": TABS,
    "bars": CSV.replace(",", "|"),
    "spaces": TABLE.to_csv(index=False, sep=" ", na_rep="NA"),
    "decimal commas": SEMICOLONS,
    "decimal commas with tabs": SEMICOLONS.replace(";", "\t"),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "semicolons with points": CSV.replace(",", ";"),
    "thousands points": SEMICOLONS.replace("2282", "2.282").replace("1040", "1.040"),
    "thousands commas": CSV.replace("2282", '"2,282"').replace("1040.5", '"1,040.5"'),
    "thousands spaces": SEMICOLONS.replace("2282", "2\u00a0282"),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "UTF-16": TABS.encode("utf-16"),
    "Windows text": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": CSV.replace("\n", "\r"),
    "gzip": gzip.compress(CSV.encode()),
    "title": "Trial 7, second cut, final\n\n" + SEMICOLONS,
    "padded title": "Trial 7,,,,\nRows:,5,,,\n,,,,\n" + CSV,
    "Excel's separator line": "sep=;\n" + SEMICOLONS,
    "group headings": "Patient,Outcome,Outcome,Baseline,Baseline\n" + CSV,
    "cBioPortal": CBIOPORTAL + TABS.replace("\t\t", "\t[Not Available]\t"),
    "empty rows": CSV.replace("P1", "\nP1").replace("P3", ",,,,\n  \nP3") + ",,,,\n",
    "padding": CSV.replace(",", " , "),
    "trailing separators": CSV.replace("\n", ",\n"),
    "separate accents": CSV.replace("é", "e\u0301", 2),
    "missing as a dot": CSV.replace(",,", ",.,"),
    "comment below": CSV + "# end of export\n",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_text_gives_the_same_table(read, content):
    assert_frame_equal(read(content), TABLE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV + "Total,4893,3,,\n", "Total"),
        (CSV + ",4893,3,1190.25,\n", "4893"),
        (CSV + "Mean,978.6,0.6,297.6,\nSource: the registry\n", "no patient"),
        (f"{HEADER}\n,days,,years,\n{BODY}", "units"),
    ],
)
def test_lines_that_are_no_patients_are_left_out_with_a_warning(read, content, message):
    with pytest.warns(cz.DataWarning, match=message):
        assert_frame_equal(read(content), TABLE)


def test_patients_that_resemble_such_lines_are_kept(read):
    table = read("surgery,time,event\nTotal,NA,NA\nPartial,1,0\nPartial,2,1\nTotal,3,1\n")
    assert table["surgery"].tolist() == ["Total", "Partial", "Partial", "Total"]


def test_a_patient_without_any_value_is_kept_to_be_counted(read):
    assert read("time,event\n1,1\n,\n2,0\n3,1\nNA,NA\n")["time"].isna().tolist() == [0, 0, 0, 1]


def test_header_may_start_with_a_hash(read):
    assert list(read("# export\n#id,time\n1,5\n2,7\n")) == ["#id", "time"]


def test_matrix_with_numbered_samples_or_without_a_name_for_its_genes(read):
    assert list(read("gene,1,2,3\nTP53,0.5,1,2\nEGFR,3,4,5\n")) == ["gene", "1", "2", "3"]
    from_r = read('"S1"\t"S2"\n"TP53|7157"\t0.5\t1\n"EGFR"\t3\t4\n')
    assert from_r.iloc[0].to_dict() == {"column 1": "TP53|7157", "S1": 0.5, "S2": 1}


def test_one_column_of_decimal_commas(read):
    assert read("time\n17,88\n28,9\n33,0\n")["time"].tolist() == [17.88, 28.9, 33]


def test_codes_keep_their_zeros_and_none_stays_a_category(read):
    table = read("id,drug,time\n007,None,1\n012,A,2\n")
    assert table[["id", "drug"]].to_numpy().tolist() == [["007", "None"], ["012", "A"]]


def test_a_stray_value_among_decimal_commas_is_the_one_named(read):
    table = read(SEMICOLONS.replace("47,25", "<0,1"))
    with pytest.raises(cz.DataError, match=r"but has '<0,1' \(row 2\)"):
        cz.data.columns.as_numbers(table["Âge (ans)"])


@pytest.mark.parametrize("content", ["t;e\n2.282;1\n148;0\n", "t\te\n2,282\t1\n148\t0\n"])
def test_an_ambiguous_mark_is_refused_until_it_is_named(read, content):
    with pytest.raises(cz.DataError, match="Column 't' has numbers such as 2.282"):
        read(content)
    assert {read(content, decimal=mark)["t"][0] for mark in ".,"} == {2282, 2.282}


def test_another_code_page_can_be_named(read):
    assert list(read("время,e\n1,0\n".encode("cp1251"), encoding="cp1251")) == ["время", "e"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "no rows"),
        (HEADER, "a.csv", "no rows"),
        (CSV.replace("38.5", "38,5"), "a.csv", "Expected 5 fields in line 2, saw 6"),
        (CSV + BODY * 50 + "P,1,1,2,5,x\n", "a.csv", "in line 257, saw 6"),
        (CSV.replace("P4", '"P4'), "a.csv", "close every quote"),
        (gzip.compress(CSV.encode())[:-9], "a.csv.gz", "Cannot read"),
        (b"PK\x03\x04 an archive", "a.csv", "not text"),
        *((CSV, f"a.{suffix}", "damaged") for suffix in ("xlsx", "parquet", "sav", "sas7bdat")),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_without_a_sound_table_is_refused(read, content, name, message):
    with pytest.raises(cz.DataError, match=message):
        read(content, name)


def test_absent_and_oversized_files_are_refused(read, tmp_path, monkeypatch):
    with pytest.raises(cz.DataError, match="No such file"):
        cz.read_table(tmp_path / "absent.csv")
    monkeypatch.setattr("cutzoo.data.tables.MOST_BYTES", 1000)
    with pytest.raises(cz.DataError, match="over the limit"):
        read(gzip.compress(CSV.encode() * 100))


def test_workbook_with_notes_a_title_and_numbers_typed_as_text(tmp_path):
    path = tmp_path / "cohort.XLSX"
    typed = TABLE.astype(object)
    typed.loc[0, "Âge (ans)"] = "38,5"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"Notes": ["Exported on Monday"]}).to_excel(
            book, sheet_name="Notes", index=False
        )
        typed.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Trial 7"
    assert_frame_equal(cz.read_table(path), TABLE)
    with pytest.raises(cz.DataError, match="only 'Notes', 'Data'"):
        cz.read_table(path, sheet="data")


def test_workbook_with_two_cohorts_says_which_was_read(tmp_path):
    path = tmp_path / "cohorts.xlsx"
    with pd.ExcelWriter(path) as book:
        TABLE[:3].to_excel(book, sheet_name="Training", index=False)
        TABLE.to_excel(book, sheet_name="Validation", index=False)
    with pytest.warns(cz.DataWarning, match="Read the sheet 'Training', and not 'Validation'"):
        assert len(cz.read_table(path)) == 3
    assert len(cz.read_table(path, sheet="Validation")) == len(cz.read_table(path, sheet=1)) == 5


def test_parquet_index_becomes_a_column(tmp_path):
    TABLE.set_index("id").to_parquet(tmp_path / "cohort.parquet")
    assert_frame_equal(cz.read_table(tmp_path / "cohort.parquet"), TABLE)


@pytest.mark.parametrize(("suffix", "writer"), [("sav",) * 2, ("dta",) * 2, ("xpt", "xport")])
def test_statistical_packages_formats(tmp_path, suffix, writer):
    table = TABLE.set_axis(["id", "time", "event", "age", "state"], axis=1)
    getattr(pyreadstat, f"write_{writer}")(table, str(tmp_path / f"cohort.{suffix}"))
    assert_frame_equal(cz.read_table(tmp_path / f"cohort.{suffix}"), table, check_dtype=False)


def test_spss_labels_make_categories_and_its_missing_codes_are_missing(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"event": [0, 1, 1], "site": [3, 1, 2], "age": [50, 999, 61]}),
        str(tmp_path / "cohort.sav"),
        variable_value_labels={
            "event": {0: "Free", 1: "Relapse"},
            "site": {1: "Lung", 2: "Colon", 3: "Breast"},
            "age": {999: "Not recorded"},
        },
        missing_ranges={"age": [999]},
    )
    table = cz.read_table(tmp_path / "cohort.sav")
    assert table["event"].tolist() == [0, 1, 1]
    assert table["site"].cat.categories.tolist() == ["Lung", "Colon", "Breast"]
    np.testing.assert_array_equal(table["age"], [50, np.nan, 61])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.floats(-1e7, 1e7, allow_subnormal=False), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", ".")]),
)
def test_any_numbers_survive_any_convention(tmp_path_factory, values, convention):
    table = pd.DataFrame({"x": [0.5, *values], "note": "a, b; c"})
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    table.to_csv(path, index=False, sep=convention[0], decimal=convention[1])
    assert_frame_equal(cz.read_table(path), table, rtol=1e-14, atol=0)
