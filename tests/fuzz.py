"""Coverage-guided fuzzing in the checked build: ``python dev.py fuzz`` runs this.

usage: fuzz.py [TARGET] [libFuzzer's options, or a saved input to run once]

Inputs that reach new code, and those that fail, are kept under .fuzz/TARGET.
"""

import os
import subprocess
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris


def fail(unraisable):
    """A failed bounds check in a ``noexcept`` kernel is reported here, rather than raised."""
    sys.__unraisablehook__(unraisable)
    os.abort()


def fuzz(name, *options):
    with atheris.instrument_imports(include=["nlpcore"]):
        import nlpcore as nc

        from targets import TARGETS, feed

        for public in nc.__all__:
            getattr(nc, public)

    warnings.simplefilter("ignore")
    sys.unraisablehook = fail
    (corpus := Path(".fuzz", name, "corpus")).mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder, nc.config(threads=1, progress=False):
        target, path = TARGETS[name], Path(folder, "input")
        for index, seed in enumerate(target.seeds(path)):
            (corpus / f"seed-{index}").write_bytes(seed)

        def run(data):
            feed(target, data, path)

        inputs = [str(corpus)] if all(option.startswith("-") for option in options) else []
        limits = ["-max_total_time=600", "-timeout=20", "-rss_limit_mb=4096", "-max_len=4096"]
        atheris.Setup([name, f"-artifact_prefix={corpus.parent}/", *limits, *options, *inputs], run)
        atheris.Fuzz()


if __name__ == "__main__":
    if sys.argv[1:] and not sys.argv[1].startswith("-"):
        fuzz(*sys.argv[1:])
    from targets import TARGETS

    for name in TARGETS:  # libFuzzer ends its process
        subprocess.run([sys.executable, __file__, name, *sys.argv[1:]], check=True)
