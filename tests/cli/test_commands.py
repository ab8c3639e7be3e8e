import doctest
import errno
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
MANUAL = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
GUIDE = (ROOT / "docs" / "guides" / "release-gate.md").read_text(encoding="utf-8")


def run(*arguments, **options):
    return CliRunner(charset=options.pop("charset", "utf-8")).invoke(main, arguments, **options)


# A command, and any output that is quoted after it.
COMMAND = re.compile(r"^\$ aucdiff ((?:.*\\\n)*.*)\n((?:(?!\$ |```).*\n)*)", re.M)
EXAMPLES = COMMAND.findall(MANUAL + GUIDE)


@pytest.mark.parametrize(("line", "quoted"), EXAMPLES, ids=[line[:90] for line, _ in EXAMPLES])
def test_the_manuals_examples_run_and_print_what_it_quotes(line, quoted, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    check_example(line, quoted)


def test_the_guide_to_language_models_prints_what_it_quotes(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "guides" / "language-models.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(doctest.script_from_examples(page), {})  # writes the logs
    examples = COMMAND.findall(page)
    assert len(examples) == 3
    for line, quoted in examples:
        check_example(line, quoted)


def check_example(line, quoted):
    done = run(*shlex.split(line.replace("\\\n", "")))
    assert done.exit_code == ("Requirement not met" in quoted), done.stderr
    assert done.stdout.strip()
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert not quoted or doctest.OutputChecker().check_output(quoted, done.stdout, flags), (
        done.output
    )


def test_the_manual_names_every_option():
    flags = {o for command in main.commands.values() for p in command.params for o in p.opts}
    assert [flag for flag in flags if flag.startswith("--") and flag not in MANUAL] == []


def test_json_and_csv_hold_the_librarys_numbers():
    expected = aucdiff.compare(aucdiff.read(EXAMPLE, label="malignant")).differences
    records = json.loads(run(*COMPARE, "--format", "json").stdout)["differences"]
    table = pd.read_csv(io.StringIO(run(*COMPARE, "--format", "csv").stdout))
    assert [record["p_value"] for record in records] == expected["p_value"].tolist()
    assert table["difference"].tolist() == pytest.approx(expected["difference"].tolist())


@pytest.mark.parametrize("table", ["estimates", "best", "areas"])
def test_metrics_margins_and_the_method_reach_the_library(table):
    margins = {"roc_auc": 0.01, "recall@fpr=0.1": 0.02}
    options = [f"--metric={name}" for name in margins] + ["--method", "classic"]
    options += [f"--margin={name}={margin}" for name, margin in margins.items()]
    predictions = aucdiff.read(EXAMPLE, label="malignant")
    expected = aucdiff.compare(predictions, metrics=list(margins), margin=margins, method="classic")
    printed = run(*COMPARE, *options, "--format", "csv", "--table", table).stdout
    assert printed == getattr(expected, table).to_csv(index=False, lineterminator="\n")
    assert run(*COMPARE, *options, "--format", "json").stdout.strip() == expected.to_json()


def test_the_guides_job_writes_its_summary_and_record_and_fails_with_the_gate(tmp_path):
    (step,) = re.findall(r"(?s)run: \|\n(.*?)\n *- ", GUIDE)
    table = pd.read_csv(EXAMPLE).rename(columns={"forest": "champion", "tree": "challenger"})
    table.drop(columns="logistic").to_csv(tmp_path / "predictions.csv", index=False)
    command = f'aucdiff() {{ "{sys.executable}" -m aucdiff "$@"; }}\n{step}'
    # A notebook's shell names a backend, and a user's settings may ask for LaTeX.
    (tmp_path / "matplotlibrc").write_text("text.usetex: True")
    environment = {**os.environ, "GITHUB_STEP_SUMMARY": "summary.md", "MPLBACKEND": "inline_absent"}
    done = subprocess.run(
        ["bash", "-ec", command], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 1, done.stderr
    assert "**Requirement not met" in (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert 'class="gate unmet"' in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("number", "status"), [(errno.EINVAL, 0), (errno.ENOSPC, 2)])
def test_a_pipe_closed_on_windows_is_no_error_but_a_full_disk_is(
    number, status, monkeypatch, tmp_path
):
    class Failing(io.FileIO):
        def write(self, _):
            raise OSError(number, os.strerror(number))

    with Failing(tmp_path / "out", "w") as stream:
        monkeypatch.setattr(sys, "stdout", stream)
        assert (main(COMPARE, standalone_mode=False) or 0) == status


def test_a_failed_gate_says_what_failed():
    done = run(*COMPARE, "--reference", "logistic", "--require", "better")
    assert done.exit_code == 1
    assert "ROC AUC: tree is clearly worse" in done.stderr
    assert done.stdout.startswith("Requirement not met")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--require", "better"], "--reference"),
        (["--require", "not-worse", "--reference", "a"], "--margin"),
        (["--level", "0.05"], "alpha"),
        (["--metric", "brrier"], "Did you mean 'brier'"),
        (["--metric", "brier", "--margin", "0.01"], "--margin brier=0.01"),
        (["--margin", "0.01", "--margin", "brier=0.01"], "one number, or else"),
        (["--margin", "brier=0.01", "--margin", "brier=0.02"], "one number, or else"),
        (["--margin", "recall@fpr=0.01"], "Add its margin"),
        (["--margin", "small"], "not a valid float"),
        (["--table", "best"], "--format csv"),
        (["--export", EXAMPLE], "not a folder"),
        (["--export", ""], "needs a folder"),
        (["--where", "test"], "split=test"),
        (["--horizon", "5"], "with --time,"),
        (["--metric", "mean"], "Leave out --label,"),
        (["--report", "no/such/folder.html"], "no folder"),
        ([], "absent.csv"),
    ],
)
def test_options_are_refused_before_files_are_read(options, cause):
    done = run("compare", "absent.csv", "--label", "y", *options)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_a_refusal_ends_with_a_command_that_runs(tmp_path):
    table = pd.read_csv(EXAMPLE)
    table["split"] = ["train", "test", "test"] * 95
    table["patient id"] = table.index // 6
    table.to_csv(tmp_path / "my scores.csv", index=False)
    done = run("compare", str(tmp_path / "my scores.csv"), "--label=malignant")
    assert done.exit_code == 2 and not re.search(r"\w= |=\.|\(--", done.stderr)
    name, *arguments = shlex.split(done.stderr.splitlines()[-1])
    assert name == "aucdiff" and {"split=test", "patient id"} <= set(arguments)
    assert run(*arguments).exit_code == 0


def test_a_metric_implies_its_outcome_and_none_is_assumed():
    numbers = ["compare", EXAMPLE, "--label", "logistic", "--score", "forest"]
    graded = ["compare", EXAMPLE, "--score", "malignant"]
    table = pd.read_csv(EXAMPLE)
    for arguments, metric, expected in [
        (numbers, "rmse", ((table["logistic"] - table["forest"]) ** 2).mean() ** 0.5),
        (graded, "mean", table["malignant"].mean()),
    ]:
        assert f"--metric {metric}" in run(*arguments).stderr
        printed = run(*arguments, "--metric", metric, "--format", "json").stdout
        assert json.loads(printed)["estimates"][0]["value"] == pytest.approx(expected)


def test_a_summary_has_a_row_for_each_model_and_horizon():
    rows = "".join(f"{k % 3 > 0:d},{k + 1},{1 / (k % 17 + 1)}\n" for k in range(60))
    options = ["--label", "y", "--time", "t", "--horizon", "20", "--horizon", "40"]
    done = run("summary", "-", *options, "--format", "csv", input=f"y,t,risk\n{rows}")
    assert pd.read_csv(io.StringIO(done.stdout))["horizon"].tolist() == [20, 40]


def test_verbose_adds_the_methods():
    full, brief = run(*COMPARE, "--verbose").stdout, run(*COMPARE).stdout
    assert "Methods" in full and "Methods" not in brief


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

    monkeypatch.setattr("aucdiff.sources.read_while", fail)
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
    printed = (done.stdout_bytes + done.stderr_bytes).decode()
    assert len(re.findall("No (?:area|value) is defined", printed)) == 1
    assert (r"\u6a21" if output_format == "text" else "模型") in printed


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


def test_a_log_of_both_streams_has_the_gate_once():
    command = [sys.executable, "-m", "aucdiff", *COMPARE, "--reference=tree", "--require=better"]
    log = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    assert log.startswith("Requirement met") and log.count("Requirement met") == 1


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


def test_a_bad_setting_is_refused_before_any_fault_of_the_file():
    done = run("compare", "absent.csv", "--label", "y", "--level", "95")
    assert done.exit_code == 2 and "level" in done.stderr and "absent" not in done.stderr
