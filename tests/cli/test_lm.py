import gzip
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import nlpcore as nc
from nlpcore.cli._printing import format_lines

from support import COMMAND, posix_only, quietly, run, train


@pytest.fixture(autouse=True)
def workspace(monkeypatch, tmp_path, model_file, corpus, queries):
    monkeypatch.chdir(tmp_path)
    Path("corpus.txt").write_text("\n".join(corpus) + "\n")
    Path("test.txt").write_text("\n".join(queries) + "\n")


def assert_one_line_error(done, cause):
    assert done.returncode > 0
    errors = [line for line in done.stderr.splitlines() if not line.startswith("nlpcore: warning")]
    assert len(errors) == 1, done.stderr
    assert errors[0].startswith("nlpcore: error: ")
    assert cause in errors[0]


def test_train_convert_and_score(corpus, queries):
    options = ["--order", 4, "--smoothing", "katz", "--prune", "0,1", "--min-count", 20]
    assert run("lm", "train", "corpus.txt", *options, "-o", "a.nlpc").returncode == 0
    assert run("lm", "convert", "a.nlpc", "a.arpa.gz").returncode == 0
    done = run("lm", "score", "a.arpa.gz", "test.txt", "--no-eos", "--threads", 2)
    expected = train(corpus, 4, "katz", prune=[0, 1], min_count=20).score_batch(queries, eos=False)
    np.testing.assert_allclose(np.float64(done.stdout.split()), expected, 0, 1e-6)
    assert done.stderr == ""


def test_commands_are_filters(model):
    arpa = run(
        "lm", "train", "-o", "-", stdin=gzip.compress(Path("corpus.txt").read_bytes())
    ).stdout
    assert run("lm", "convert", "-", "-o", "b.nlpc", stdin=arpa.encode()).returncode == 0
    done = run("lm", "score", "b.nlpc", "--format", "jsonl", stdin=b'{"text": "w0 w1"}')
    assert done.stdout == f"{model.score('w0 w1'):.6f}\n"


def test_a_word_list_shares_the_encoding_of_the_text():
    Path("zh.txt").write_text("中文\n", "gbk")
    Path("words.txt").write_text("文\n", "gbk")
    options = ["--encoding", "gbk", "--tokenizer", "char", "--vocabulary", "words.txt"]
    done = run("lm", "train", "zh.txt", *options, "-o", "zh.nlpc")
    assert done.stderr.startswith("nlpcore: warning: the corpus is too small")
    assert list(nc.load("zh.nlpc").vocabulary_)[3:] == ["文"]


def test_perplexity_and_info(model, queries):
    expected = model.evaluate(queries)
    found = json.loads(run("lm", "perplexity", "model.nlpc", "test.txt", "--json").stdout)
    assert (found["perplexity"], found["oovs"]) == (expected.perplexity, expected.oovs)
    assert f"{expected.perplexity:.4f}" in run("lm", "perplexity", "model.nlpc", "test.txt").stdout
    facts = json.loads(run("info", "model.nlpc", "--json").stdout)
    assert (facts["kind"], facts["order"], facts["3-grams"]) == ("NgramModel", 3, model.sizes_[2])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("lm train empty.txt -o old.arpa", "the corpus is empty"),
        ("lm train gbk.txt -o old.arpa", "gbk.txt, line 1: not valid utf-8"),
        ("lm train gbk.txt --encoding gbk -o old.arpa", "--tokenizer char"),
        ("lm train model.nlpc -o old.arpa", "model.nlpc is a model"),
        ("lm train absent.txt -o old.arpa", "absent.txt: No such file"),
        ("lm train corpus.txt -o absent/m.arpa", "absent/m.arpa: No such file"),
        ("lm train corpus.txt -o m.nlpc.gz", "cannot be compressed"),
        ("lm train old.arpa -o old.arpa", "is an input too"),
        ("lm train corpus.txt --prune x -o old.arpa", "--prune"),
        ("lm train corpus.txt", "--output"),
        ("lm convert cut.arpa old.arpa", "cut short"),
        ("lm convert cut.nlpc old.arpa", "cut short"),
        ("lm score test.txt model.nlpc", "test.txt is not a language model"),
        ("lm perplexity model.nlpc empty.txt", "no text"),
        ("info absent.nlpc", "absent.nlpc: No such file"),
    ],
)
def test_bad_input_gives_one_line_and_keeps_the_old_output(model, arguments, cause):
    model.save("old.arpa")
    old = Path("old.arpa").read_bytes()
    Path("empty.txt").touch()
    Path("gbk.txt").write_text("今天天气很好\n", "gbk")
    Path("cut.arpa").write_bytes(old[:9999])
    Path("cut.nlpc").write_bytes(Path("model.nlpc").read_bytes()[:9999])
    before = set(Path().iterdir())
    assert_one_line_error(run(*arguments.split()), cause)
    assert (Path("old.arpa").read_bytes(), set(Path().iterdir())) == (old, before)


@posix_only
@pytest.mark.parametrize("name", ["old.arpa", "old.arpa.gz", "old.nlpc"])
def test_a_write_that_runs_out_of_room_keeps_the_old_output(name):
    import resource

    Path(name).write_text("old")
    before = set(Path().iterdir())
    done = run(
        *("lm", "convert", "model.nlpc", name),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert_one_line_error(done, f"{name}: File too large")
    assert (Path(name).read_text(), set(Path().iterdir())) == ("old", before)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_under_standard_output():
    with Path("/dev/full").open("wb") as full:
        done = run("lm", "score", "model.nlpc", "test.txt", stdout=full)
    assert_one_line_error(done, "No space left")


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_gives_one_line_and_keeps_the_old_output(number):
    old = Path("model.nlpc").read_bytes()
    with subprocess.Popen(
        [*COMMAND, "lm", "train", "-o", "model.nlpc"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"some words\n" * 500_000)  # returns once training is under way
        process.send_signal(number)
        errors = process.communicate(timeout=60)[1]
    assert (process.returncode, errors) == (130, b"nlpcore: error: interrupted\n")
    assert Path("model.nlpc").read_bytes() == old


@posix_only
def test_a_closed_pipe_ends_quietly():
    Path("long.txt").write_text("w0 w1\n" * 500_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "lm", "score", "model.nlpc", "long.txt"], **pipes) as process:
        assert float(process.stdout.readline()) < 0
        process.stdout.close()
        assert process.stderr.read() == b""


def test_one_thread_answers_each_line_as_it_comes(model):
    command = [*COMMAND, "lm", "score", "model.nlpc", "--threads", "1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for text in ("w0 w1", "w2"):
            process.stdin.write(f"{text}\n".encode())
            process.stdin.flush()
            assert float(process.stdout.readline()) == pytest.approx(model.score(text), abs=1e-6)


def test_every_help_shows_an_example():
    import click

    from nlpcore.cli.main import nlpcore

    pending = [nlpcore]
    for command in pending:
        assert "Example:" in command.get_help(click.Context(command))
        pending += getattr(command, "commands", {}).values()
    assert "Example:" in run("lm", "train", "--help").stdout


def test_scores_are_formatted_as_python_would():
    values = np.append(-(10 ** np.random.default_rng(0).uniform(-5, 7, 999)), [0, 1.5, -np.inf])
    assert format_lines(values).decode() == "".join(f"{value:.6f}\n" for value in values)


def test_counting_shards_merging_and_training(corpus):
    for index, shard in enumerate((corpus[:150], corpus[150:])):
        run(
            "lm",
            "count",
            "--order",
            4,
            "-o",
            f"{index}.nlpc",
            stdin="\n".join([*shard, ""]).encode(),
        )
    run("lm", "merge", "0.nlpc", "1.nlpc", "-o", "all.nlpc", "--memory", "64K")
    direct = run("lm", "train", "corpus.txt", "--order", 4, "-o", "-").stdout
    assert run("lm", "train", "all.nlpc", "-o", "-").stdout == direct != ""


def test_mixing_pruning_and_compacting(model, corpus, queries):
    options = ["--order", 1, "--smoothing", "interpolation", "--held-out", "test.txt"]
    run("lm", "train", "corpus.txt", *options, "-o", "a.arpa")
    done = run("lm", "mix", "model.nlpc", "a.arpa", "--held-out", "test.txt", "-o", "b.nlpc")
    run("lm", "prune", "b.nlpc", "--size", 500, "-o", "c.nlpc")
    run("lm", "compact", "c.nlpc", "--bits", 6, "-o", "d.nlpc")
    other = nc.NgramModel(1, "interpolation").fit(corpus, held_out=queries)
    with quietly():
        mixture = nc.NgramModel.mix([model, other], held_out=queries)
    assert f"weights: {mixture.weights_[0]:.6g}," in done.stderr
    assert nc.load("d.nlpc").score("w0 w3") == mixture.entropy_prune(size=500).compact(6).score(
        "w0 w3"
    )


def test_predicting_sampling_and_reranking(model):
    def lines(pairs):
        return "".join(f"{word}\t{logprob:.6f}\n" for word, logprob in pairs)

    found = run("lm", "predict", "model.nlpc", "w0", "-k", 3).stdout
    assert found == lines(model.next_words("<s> w0", 3))
    found = run("lm", "predict", "model.nlpc", "--complete", stdin=b"w0 w3\n").stdout
    assert found == lines(model.complete("w0 w3")) + "\n"
    found = run("lm", "sample", "model.nlpc", "-n", 3, "--seed", 5).stdout
    assert found.splitlines() == model.sample(3, random_state=5)
    found = run("lm", "rerank", "model.nlpc", "--best", stdin=b"x x\nw0\n\nw1\nx y z\n").stdout
    assert found == "w0\nw1\n"


def test_comparing_and_good_turing():
    options = ["--orders", "1,2", "--smoothings", "mle,katz", "--test", "test.txt"]
    rows = run("lm", "compare", "corpus.txt", *options).stdout.splitlines()
    assert (len(rows), rows[-1].split()[:2]) == (5, ["mle", "2"])
    found = run("lm", "good-turing", stdin=b"a 1\nb 1\nc 1\nd 1\ne 2\n").stdout
    assert found.startswith("<unseen>\t0\t0.666667\na\t1\t0.05\n")
