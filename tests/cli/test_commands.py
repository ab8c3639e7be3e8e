import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import aucdiff
from aucdiff.cli import main

ROOT = Path(__file__).parents[2]
EXAMPLE = str(ROOT / "examples" / "breast_cancer.csv")
COMPARE = ["compare", EXAMPLE, "--label", "malignant"]
MANUAL = (ROOT / "docs" / "commands.md").read_text()


def run(*arguments, **options):
    return CliRunner(charset=options.pop("charset", "utf-8")).invoke(main, arguments, **options)


@pytest.mark.parametrize("line", re.findall(r"^\$ aucdiff (.*)", MANUAL, re.MULTILINE))
def test_the_manuals_examples_run(line, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    done = run(*shlex.split(line))
    assert done.exit_code == 0, done.stderr
    assert done.stdout.strip()


def test_the_manual_names_every_option():
    flags = {o for command in main.commands.values() for p in command.params for o in p.opts}
    assert [flag for flag in flags if flag.startswith("--") and flag not in MANUAL] == []


def test_json_and_csv_hold_the_librarys_numbers():
    expected = aucdiff.compare(aucdiff.read(EXAMPLE, label="malignant")).differences
    records = json.loads(run(*COMPARE, "--format", "json").stdout)["differences"]
    table = pd.read_csv(io.StringIO(run(*COMPARE, "--format", "csv").stdout))
    assert [record["p_value"] for record in records] == expected["p_value"].tolist()
    assert table["difference"].tolist() == pytest.approx(expected["difference"].tolist())


def test_a_failed_gate_says_what_failed():
    done = run(*COMPARE, "--reference", "logistic", "--require", "better")
    assert done.exit_code == 1
    assert "tree ranks worse than logistic" in done.stderr
    assert "Differences" in done.stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--require", "better"], "--reference"),
        (["--require", "not-worse", "--reference", "a"], "--margin"),
        (["--level", "0.05"], "alpha"),
        (["--report", "no/such/folder.html"], "no folder"),
        ([], "absent.csv"),
    ],
)
def test_options_are_refused_before_files_are_read(options, cause):
    done = run("compare", "absent.csv", "--label", "y", *options)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_the_report_never_replaces_an_input(tmp_path):
    source = str(shutil.copy(EXAMPLE, tmp_path / "scores.html"))
    assert run("compare", source, "--label", "malignant", "--report", source).exit_code == 2
    assert Path(source).read_bytes() == Path(EXAMPLE).read_bytes()


@pytest.mark.parametrize(
    ("error", "status"), [(ImportError, 2), (ZeroDivisionError, 3), (KeyboardInterrupt, 130)]
)
def test_only_the_gate_exits_with_one(error, status, monkeypatch):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(aucdiff, "read", fail)
    done = run(*COMPARE)
    assert done.exit_code == status
    assert ("Traceback" in done.stderr) == (status == 3)


@pytest.mark.parametrize("command", ["compare", "summary"])
@pytest.mark.parametrize("output_format", ["text", "csv"])
def test_a_warning_appears_once_on_an_ascii_terminal(command, output_format):
    rows = "".join(f"{i % 2},{i * 7 % 11},north\n" for i in range(40)) + "1,3,south\n" * 3
    options = ["--label", "y", "--dataset", "site", "--format", output_format]
    done = run(command, "-", *options, input=f"y,模型,site\n{rows}".encode(), charset="ascii")
    assert done.exit_code == 0, done.stderr
    assert done.output.count("No area is defined") == 1
    assert r"\u6a21" in done.stdout


def test_a_closed_pipe_leaves_the_gate_alone_and_nothing_needless_loads():
    reader, writer = os.pipe()
    os.close(reader)
    gate = ["--reference", "tree", "--require", "better"]
    command = [sys.executable, "-X", "importtime", "-m", "aucdiff", *COMPARE, *gate]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 0
    assert "Requirement met" in done.stderr
    assert not re.search(r"Traceback|\| +(matplotlib|jinja2)$", done.stderr, re.MULTILINE)


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "aucdiff", "compare", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Examples:" in done.stdout
    assert not re.search("numpy|pandas|numba", done.stderr)


def test_a_sheet_and_a_local_cluster_give_the_plain_result(tmp_path):
    table = pd.read_csv(EXAMPLE)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        table.head(100).to_excel(book, sheet_name="pilot", index=False)
        table.to_excel(book, sheet_name="full", index=False)
    table[:150].to_parquet(tmp_path / "1.parquet")
    table[150:].to_parquet(tmp_path / "2.parquet")

    def differences(name, *options):
        result = run(
            "compare", str(tmp_path / name), "--label", "malignant", "--format", "csv", *options
        )
        return pd.read_csv(io.StringIO(result.stdout))

    expected, report = differences(EXAMPLE), tmp_path / "report.html"
    pd.testing.assert_frame_equal(differences("book.xlsx", "--sheet", "full"), expected)
    on_dask = differences("*.parquet", "--dask", "local", "--report", str(report))
    pd.testing.assert_frame_equal(on_dask, expected, rtol=1e-9)
    assert "Precision-recall" in report.read_text(encoding="utf-8")
