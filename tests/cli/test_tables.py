"""Tables of results, scores of other models, and options that are given twice."""

import csv
import json

import click
import pyarrow.parquet as pq
import pytest

import nlpcore as nc
from nlpcore.cli.main import nlpcore

from support import run

FORMULAS = ["=1+1", "@SUM(A1)", "+A1", "-2+3", "a;=1"]


@pytest.fixture
def jobs(tmp_path):
    """For each command, its arguments and the column that holds the formulas."""
    (tmp_path / "edges").write_text("".join(f"{name}\thub\n" for name in FORMULAS))
    (tmp_path / "texts").write_text("\n".join(texts := [f"fox w{n}" for n in range(5)]))
    nc.SearchIndex().fit(texts, FORMULAS).save(tmp_path / "index.nlpc")
    nc.CentroidClassifier().fit(texts, FORMULAS).save(tmp_path / "classes.nlpc")
    return {
        "pagerank": ([tmp_path / "edges"], "node"),
        "search": ([tmp_path / "index.nlpc", "fox"], "id"),
        "classify": (["-m", tmp_path / "classes.nlpc", tmp_path / "texts"], "label"),
    }


@pytest.mark.parametrize("command", ["pagerank", "search", "classify"])
@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
def test_a_formula_stays_text_in_a_table(jobs, tmp_path, command, suffix):
    (arguments, column), path = jobs[command], tmp_path / f"out.{suffix}"
    done, expected = run(command, *arguments, "-o", path), FORMULAS
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    if suffix == "parquet":
        rows = pq.read_table(path).to_pylist()
    elif suffix == "jsonl":
        rows = list(map(json.loads, path.read_text().splitlines()))
    else:
        rows = csv.DictReader(path.read_text().splitlines(), delimiter=",\t"[suffix == "tsv"])
        expected = [*(f"'{name}" for name in FORMULAS[:4]), "a;=1"]
        assert '"a;=1"' in path.read_text()
    assert {row[column] for row in rows} - {"hub"} == set(expected)


def test_standard_output_stays_verbatim(jobs):
    assert run("classify", *jobs["classify"][0]).stdout.split() == FORMULAS


def test_rerank_adds_the_score_after_a_tab(model, model_file):
    lines = b"w0 w1\t-10.5\nw39 w38\t-2.0\n\nw39 w38\nw0 w1\n"
    assert run("lm", "rerank", model_file, "--best", stdin=lines).stdout == "w39 w38\nw0 w1\n"
    best = model.rerank(["w0 w1", "w39 w38"], [-10.5, -2], weight=9)[0]
    found = run("lm", "rerank", model_file, "--weight", 9, stdin=lines).stdout
    assert found.startswith(f"{best.score:.6f}\tw0 w1\n")


@pytest.mark.parametrize("lines", ["a\t-1\nb", "a\t-1\nb\t-1,5", "a\n-1\tb", "a\nid\tb\t-1"])
def test_rerank_scores_no_number_as_a_word(model_file, lines):
    assert "line 2" in run("lm", "rerank", model_file, stdin=lines.encode()).stderr


def test_index_searches_several_fields(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"title": "fox", "content": "hen"}\n')
    run("index", tmp_path / "a.jsonl", "--field", "title", "--field=content", "-o", tmp_path / "i")
    assert set(nc.load(tmp_path / "i").vocabulary_) == {"fox", "hen"}


def leaves(group, *names):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from leaves(command, *names, name)
        else:
            yield [*names, name], command


def test_help_gives_each_default_once():
    for _, command in leaves(nlpcore):
        context = click.Context(command, **nlpcore.context_settings)
        for record in filter(None, (x.get_help_record(context) for x in command.params)):
            assert record[1].count("[default") <= 1, record


def test_no_option_is_given_twice_in_silence():
    tried = 0
    for names, command in leaves(nlpcore):
        for option in command.params:
            if isinstance(option, click.Option) and not option.multiple:
                given = (
                    [option.opts[0]] if option.is_flag else [option.opts[0], *"1" * option.nargs]
                )
                with pytest.raises(click.UsageError, match="is given 2 times"):
                    nlpcore.main([*names, *given, *given], standalone_mode=False)
                tried += 1
    assert tried > 300
