"""Formats other than delimited text, faults of text, and what odd files may cost."""

import bz2
import json
import pickle
import re
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from aucdiff import InputError, read

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"y": RNG.integers(0, 2, 40), "p": RNG.random(40), "q": RNG.random(40)})
WRITERS = {
    "jsonl": lambda f, path: Path(path).write_text(
        "".join(f'{{"y": {y}, "p": {p!r}, "q": {q!r}}}\n' for y, p, q in f.itertuples(False))
    ),
    "feather": pd.DataFrame.to_feather,
    "npz": lambda f, path: np.savez(path, **f),
    "npy": lambda f, path: np.save(path, f.to_records(index=False)),
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}


def text(content, **options):
    Path("data.txt").write_text(content, encoding="utf-8")
    return read("data.txt", label="y", **options)


@pytest.mark.parametrize("suffix", WRITERS)
def test_formats_are_known_by_their_content(suffix):
    WRITERS[suffix](FRAME, f"data.{suffix}")
    found = read(Path(f"data.{suffix}").rename("data"), label="y")
    assert found.labels.tolist() == FRAME.y.tolist()
    assert found.scores["q"][0].tolist() == FRAME.q.tolist()


def test_value_labels_serve_for_the_positive_class():
    words = {"y": {1: "Good", 2: "Poor"}}
    pyreadstat.write_sav(FRAME.assign(y=FRAME.y + 1), "data.sav", variable_value_labels=words)
    for positive in ("poor", "2"):
        assert read("data.sav", label="y", positive=positive).labels.tolist() == FRAME.y.tolist()


def test_an_npz_file_with_a_matrix():
    np.savez("data.npz", y=FRAME.y, net=np.c_[1 - FRAME.p, FRAME.p], epochs=3)
    assert read("data.npz", label="y").scores["net"][0].tolist() == FRAME.p.tolist()


def zipped():
    with zipfile.ZipFile("inner.zip", "w") as archive:
        archive.writestr("a.csv", "y,p\n")
    return Path("inner.zip").read_bytes()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (lambda: pickle.dumps(FRAME), "a pickle"),
        (lambda: FRAME.to_html().encode(), "XML or HTML"),
        (lambda: bz2.compress(b"y,p"), "compressed by bzip2"),
        (lambda: b"\x89HDF\r\n", "HDF5"),
        (zipped, "a zip archive"),
    ],
)
def test_other_formats_are_named(content, name):
    Path("data").write_bytes(content())
    with pytest.raises(InputError, match=f"it is {name}, which is unsupported"):
        read("data", label="y")


def test_objects_in_an_npy_file_are_not_unpickled():
    np.save("data.npy", np.array([{"a": 1}]))
    with pytest.raises(InputError, match=r"Cannot read data.npy as NumPy"):
        read("data.npy", truth=[1])


def test_a_range_index_is_a_column():
    FRAME.rename_axis("id").to_parquet("a.parquet")
    FRAME.rename_axis("id")[::-1].to_parquet("b.parquet")
    both = read("a.parquet", "b.parquet", label="y", scores="p", row_id="id")
    assert np.array_equal(both.scores["a"], both.scores["b"])


def test_a_partition_key_is_no_model():
    FRAME.assign(day=np.arange(40) // 10).to_parquet("parts", partition_cols=["day"])
    assert read("parts", label="y").models == ("p", "q")
    assert len(read("parts", label="y", dataset="day").dataset.names) == 4


@pytest.mark.parametrize("name", ["TNF-α", "IL-1β", "µg", "Ärzte", "模型", "é"])  # noqa: RUF001
def test_valid_utf_8_stays_utf_8(name):
    assert text(f"y,{name}\n1,.5\n0,.4\n").models == (name,)


@pytest.mark.parametrize("separator", ",\t;")
@pytest.mark.parametrize("order", [["note", "y", "p", "q"], ["y", "p", "q", "note"]])
@pytest.mark.parametrize("scores", [None, "p"])
def test_a_stray_quote_swallows_no_rows(separator, order, scores):
    notes = (
        pd.Series("fine", range(40)).mask(FRAME.index == 5, "<big").mask(FRAME.index == 30, "6<")
    )
    content = FRAME.assign(note=notes)[order].to_csv(index=False, sep=separator)
    with pytest.raises(InputError, match=r"quote at line 7 .* line 32"):
        text(content.replace("<", '"'), scores=scores)
    notes[5] = "two, or three, or more,\nlines, or so"
    assert len(text(FRAME.assign(note=notes)[order].to_csv(index=False), scores=scores)) == 40


@pytest.mark.parametrize("rows", [2, 400])
def test_dots_that_may_be_thousands(rows):
    content = "y;p\n" + "0;850\n" * rows + "1;1.200\n"
    with pytest.raises(InputError, match=r"'1\.200'.*thousands.*decimal="):
        text(content)
    assert text(content, decimal=",").scores["p"][0][-1] == 1200
    assert text(content, decimal=".").scores["p"][0][-1] == 1.2
    assert text(content + "1;2.5\n").scores["p"][0][-2] == 1.2


@pytest.mark.parametrize("mark", [".", "#NULL!"])
def test_marks_for_missing_values(mark):
    assert text(f"y,p\n1,.5\n0,{mark}\n{mark},.3\n0,.1\n", missing="drop").dropped == 2
    assert text(f"y,p\n1,.5\n{mark},.3\n0,.1\n", negative=0).dropped == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("y a b\n1 .5 .4\n0  .3\n0 .2 .1\n", "2 cells at line 3"),
        ("a y b\n.5 1 .4\n.3 0 \n.2 0 .1\n", "2 cells at line 3"),
        ("id,y,a\n1,1,0,.5\n2,0,1,.4\n3,1,1,.3\n4,0,0,.2\n", "4 cells at line 2"),
        ("a,y\n.5,1,0\n.4,0,1\n.3,0,0\n", "3 cells at line 2"),
        (
            "a,y,b\n" + "".join(f".{k}1,{k % 2},.{k}2\n" for k in range(300)) + "0,5,1,.4\n",
            "4 cells",
        ),
    ],
)
def test_rows_of_another_length(content, message):
    with pytest.raises(InputError, match=message):
        text(content, scores="a", missing="drop")


def test_a_table_of_very_many_features():
    names = ",".join(f"f{k}" for k in range(100_000))
    content = f"y,p,{names}\n" + "".join(f"{k % 2},.{k}{',1' * 100_000}\n" for k in range(4))
    assert text(content, scores="p").models == ("p",)
    with pytest.raises(InputError, match="limit is 30,000"):
        read("data.txt", label="y")


@pytest.mark.parametrize("lines", [[0], [1], [0, 1, 2]])
def test_very_many_empty_cells(lines):
    rows = ["y,p", "1,.5", "0,.4"]
    assert (
        len(text("".join(f"{row}{',' * 20_000 * (k in lines)}\n" for k, row in enumerate(rows))))
        == 2
    )


def test_a_number_of_very_many_digits():
    with pytest.raises(InputError, match="line 4"):
        text(f"y,p\n1,.5\n0,.4\n0,{'1' * 100_000}x\n")
    assert text(f"y,p\n1,.5\n0,0.{'1' * 100_000}\n").scores["p"][0][1] == 1 / 9


def test_a_stray_cell_far_from_the_table():
    book = openpyxl.Workbook()
    for row in [["y", "p"], [1, 0.5], [0, 0.25]]:
        book.active.append(row)
    book.active["XFD5000"].number_format = "0.0"  # only formatted, so it does not count
    book.save("book.xlsx")
    assert len(read("book.xlsx", label="y")) == 2
    book.active["XFD5000"] = "x"
    book.save("book.xlsx")
    with pytest.raises(InputError, match="column XFD and row 5000"):
        read("book.xlsx", label="y")


def parts(folder, **frames):
    for name, frame in frames.items():
        Path(folder, name).mkdir(parents=True, exist_ok=True)
        frame.to_parquet(Path(folder, name, "0.parquet"), index=False)
    Path(folder, "_SUCCESS").touch()
    return folder


def test_each_file_of_a_folder_keeps_its_own_columns_and_types():
    first = FRAME[:20].assign(p=(FRAME.p[:20] > 0.5).astype("int8"), q=FRAME.q.astype("float32"))
    found = read(parts("a", one=first, two=FRAME[20:][["q", "p", "y"]]), label="y", scores="p")
    assert found.scores["p"][0].tolist() == [*first.p, *FRAME.p[20:]]
    with pytest.raises(InputError, match=r"no score .* 'q' in 20 rows"):
        read(parts("b", one=FRAME[:20][["y", "p"]], two=FRAME[20:]), label="y")
    with pytest.raises(InputError, match="'q' has the types"):
        read(parts("c", one=FRAME[:20], two=FRAME[20:].assign(q="high")), label="y")


def test_partition_keys_keep_their_spelling_and_may_be_null_or_stored():
    keys = ["01", "1", "a%2Fb", "__HIVE_DEFAULT_PARTITION__"]
    folder = parts("a", **{f"site={key}": FRAME for key in keys})
    assert len(read(folder, label="y", ignore="site")) == 160
    with pytest.raises(InputError, match=r"no value .* 40 rows"):
        read(folder, label="y", dataset="site")
    folder = parts("b", **{f"site={key}": FRAME for key in keys[:3]})
    assert read(folder, label="y", dataset="site").dataset.names.tolist() == ["01", "1", "a/b"]
    folder = parts("c", **{f"day={day}": FRAME[day::2].assign(day=day + 5) for day in (0, 1)})
    assert read(folder, label="y").models == ("p", "q")


def test_a_code_comes_before_a_value_label():
    frame = FRAME.assign(y=np.arange(40) % 3 + 1, ward=np.arange(40) ** 2 % 7)
    words = {"y": {1: "0", 2: "1", 3: "Lost"}}
    pyreadstat.write_sav(
        frame, "a.sav", variable_value_labels=words, variable_measure={"ward": "nominal"}
    )
    for negative, code in [(2, 2), ("lost", 3)]:
        found = read("a.sav", label="y", positive=1, negative=negative)
        assert found.scores["p"][0].tolist() == frame.p[frame.y.isin([1, code])].tolist()
        assert found.labels.tolist() == (frame.y[frame.y.isin([1, code])] == 1).tolist()
        assert found.models == ("p", "q")


@pytest.mark.parametrize(("version", "lost"), [(5, 7), (5, 80), (5, 160), (8, 240)])
def test_a_transport_file_that_is_cut_short(version, lost):
    pyreadstat.write_xport(FRAME, "a.xpt", file_format_version=version)
    assert len(read("a.xpt", label="y")) == 40
    # Older versions of pyreadstat do not write the count of rows.
    whole = re.sub(rb"(OBSV8[^!]*!{7}).{30}", rb"\1" + b" 40".ljust(30), Path("a.xpt").read_bytes())
    Path("a.xpt").write_bytes(whole[:-lost])
    with pytest.raises(InputError, match="Cannot read"):
        read("a.xpt", label="y")


def test_a_panic_in_the_reader_of_sheets_is_bad_input(monkeypatch):
    def panic(*_):
        raise type("PanicException", (BaseException,), {})("index out of bounds")

    monkeypatch.setattr("aucdiff.reading.formats.readers._cells", panic)
    FRAME.to_excel("a.xlsx")
    with pytest.raises(InputError, match="as a spreadsheet: index out of bounds"):
        read("a.xlsx", label="y")


def test_an_ignored_array_may_be_anything():
    np.savez("a.npz", **FRAME, images=np.zeros((40, 2, 2)), config=np.array([{}]))
    assert read("a.npz", label="y", ignore=["images", "config"]).models == ("p", "q")
    with pytest.raises(InputError, match=r"'images' has shape.*ignore"):
        read("a.npz", label="y", ignore="config")


@pytest.mark.parametrize(
    "note",
    [
        "Take 3, 4, 5, then\n2, 7, 9, 1\n= 31",
        "Primes:\n2, 3, 5, 7",
        "a,b,c,d\ne,f,g,h",
        "x" * 10**6,
    ],
    ids=range(4),
)
@pytest.mark.parametrize("order", [["note", "y", "p", "q"], ["y", "p", "q", "note"]])
def test_a_quoted_cell_may_hold_anything(note, order):
    frame = FRAME.assign(note=["fine"] * 9 + [note] + ["fine"] * 30)[order]
    assert text(frame.to_csv(index=False)).scores["q"][0].tolist() == FRAME.q.tolist()


@pytest.mark.parametrize("label", ["y", "0", "1"])
@pytest.mark.parametrize("ids", [False, True])
def test_a_first_row_of_data_is_no_header(label, ids):
    FRAME.rename("case{}".format).to_csv("a.csv", header=False, index=ids)
    with pytest.raises(InputError, match="no header"):
        read("a.csv", label=label)
    assert len(read("a.csv", label=f"column_{int(ids)}")) == 40


@pytest.mark.parametrize("names", [["0", "1", "2"], ["y", "0.1", "0.5"], ["y", "2019", "2020"]])
def test_numbers_may_be_names(names):
    FRAME.set_axis(names, axis=1).to_csv("a.csv", index=False)
    assert read("a.csv", label=names[0], scores=names[1:]).models == tuple(names[1:])


def test_a_nul_in_text_is_refused_at_its_line():
    with pytest.raises(InputError, match="line 20002 holds a NUL"):
        text("y,p,site\n" + "1,.5,a\n0,.4,b\n" * 10_000 + "0,.4,a\0b\n", slices="site")


def test_a_row_of_na_is_not_a_blank_row():
    with pytest.raises(InputError, match="line 4"):
        text("y,p\n1,.5\n0,.4\nNA,NA\n0,.1\n")


def test_every_digit_of_a_large_file_is_kept():
    scores = RNG.normal(size=150_000) * 10.0 ** RNG.integers(-320, 300, 150_000)
    rows = "".join(f"{k % 2},{score!r}\n" for k, score in enumerate(scores.tolist()))
    for ending in ("", ",\n"):  # the second is read as text first
        assert np.array_equal(text(f"y,p\n{rows}{ending}").scores["p"][0], scores)


NESTED = [
    {"id": k, "gold": {"y": y}, "out": {"p": p, "tokens": [[1], {}]}, "prompt": f"{k} é" * 200}
    for k, (y, p, _) in enumerate(FRAME.itertuples(False))
]
LAYOUTS = {
    "lines": "\n".join(map(json.dumps, NESTED)),
    "lines, indented": "\r\n".join(json.dumps(row, indent=1) for row in NESTED),
    "array": json.dumps(NESTED, indent=2, ensure_ascii=False),
    "log": json.dumps({"v": 2.5, "plan": {"steps": [{"id": 1}]}, "run": {"rows": NESTED}, "e": []}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("window", [7, 1 << 20])
def test_json_has_dotted_names(layout, encoding, window, monkeypatch):
    monkeypatch.setattr("aucdiff.reading.formats.json_rows._READ_CHARACTERS", window)
    Path("a").write_text(LAYOUTS[layout], encoding)
    found = read("a", label="gold.y", row_id="id")
    assert found.models == ("out.p",) and found.scores["out.p"][0].tolist() == FRAME.p.tolist()
    assert read("a", label="gold.y", row_id="prompt").row_id.names[3] == NESTED[3]["prompt"]


def test_json_values_stay_as_they_are():
    rows = [
        {"y": 1, "p": 5e-324, "big": 2**53 + 1, "date": "01/02/2024", "s": {"q": 0.5}},
        {"y": 0, "p": 0, "big": 2**53, "date": "01/02/2024", "s": {"q": 0.25}},
        {"y": 0, "p": float("nan"), "date": "01/02/2024", "s": None},
    ]
    found = text(json.dumps(rows), dataset="date", scores=["p", "big", "s.q"], missing="drop")
    assert found.dataset.names.tolist() == ["01/02/2024"] and found.dropped == 1
    assert [own[0].tolist() for own in found.scores.values()] == [
        [5e-324, 0],
        [2**53 + 1, 2**53],
        [0.5, 0.25],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FRAME.to_json(), "no list of objects"),
        ('{"a": [{"y": 1}], "b": [{"y": 0}]}', "lists 'a' and 'b'"),
        ('{"a": [{"x": 1}], "b": [{"z": 0}]}', "no option names a column"),
        ('{"y": 1, "p": 1}\n{"y": 0, "p": 0}\n{"y": 0, "p"', "line 3.*cut short"),
        ('[{"y": 1, "p": 1},\n{"y": 0, "p": 0}', "line 2.*cut short"),
        ('[{"y": 1, "a.b": 1, "a": {"b": 2}}]', "Two fields"),
        ('[{"y": 1, "a":' + "[" * 99 + "]" * 99 + "}]", "more than 100 deep"),
        ('{"a":' * 10**6, "more than 100 deep"),
        ("[" * 10**6, "more than 100 deep"),
    ],
    ids=range(9),
)
def test_json_that_is_no_table(content, message):
    with pytest.raises(InputError, match=message):
        text(content)


@pytest.mark.parametrize("layout", ["lines", "log"])
def test_long_texts_in_json_do_not_fill_memory(layout):
    rows = [{"y": k % 2, "p": k / 999, "prompt": f"{k:05}" * 8000} for k in range(1000)]
    content = "\n".join(map(json.dumps, rows)) if layout == "lines" else json.dumps({"rows": rows})
    text(content)
    tracemalloc.start()
    assert len(read("data.txt", label="y")) == 1000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(content) / 5


def test_rows_without_a_label_column():
    def graded(content):
        Path("a.csv").write_text(content)
        return read("a.csv", outcome="graded")

    assert len(graded("q1,1,0\nq2,0,0\nq3,1,1\n")) == 3
    assert graded("q,0.2,0.7\nq1,1,0\nq2,0,0\nq3,1,1\n").models == ("0.2", "0.7")
    assert graded("a,b\n1,0\n,\n0,0\n").notes == ("Left out 1 empty row of a.csv.",)
    with pytest.raises(InputError, match="header or data"):
        graded("0,1\n1,1\n0,0\n")
    with pytest.raises(InputError, match="totals row at line 4"):
        graded("q,a,b\nx,1,0\ny,0,0\nAverage,0.5,0\n")


@pytest.mark.parametrize("gap", ["", "NA"])
def test_a_missing_id_among_very_many_is_not_a_cluster(gap):
    rows = [f"{k % 2},{k % 7 / 8},{gap if k == 9 else f'p{k // 2}'}\n" for k in range(60_000)]
    Path("many.csv").write_text("y,risk,patient\n" + "".join(rows))
    with pytest.raises(InputError, match=r"no value for cluster.*line 11"):
        read("many.csv", label="y", cluster="patient")


@pytest.mark.parametrize("note", ["é", '"a, b"', '"two\nlines"', '"two\n1,0.5,lines, or so"'])
def test_where_a_text_is_cut_into_pieces_changes_nothing(note, monkeypatch):
    monkeypatch.setattr("aucdiff.reading.formats.content._PIECE_BYTES", 1)
    rows = "".join(f"{k % 2},{k / 8},{note if k == 3 else 'x'}\n" for k in range(8))
    Path("cut.csv").write_text(f'\ufeff"y",risk,note\n{rows}', encoding="utf-8")
    assert read("cut.csv", label="y").scores["risk"][0].tolist() == [k / 8 for k in range(8)]
