"""The cores that curation keeps busy, over the whole command.

Every input repeats one shard of English and of web pages, which changes no thread's share of the
work. Start-up and exit are serial, so a shorter job than these keeps fewer cores busy.
"""

import random
import shutil

import pytest

from nlpcore.core import files
from nlpcore.core.packing import zstd

from cores import CORES, busy_cores
from harness import NLPCORE, Command
from recipes import english, pages, write_recipe, write_records

SHARDS, SHARDS_IN_ONE_FILE = 96, 40
COMMANDS = {"curate": "recipe.toml", "lm filter": "en.nlpc"}


def as_folder(shard, path):
    (path := path / "shards").mkdir()
    for number in range(SHARDS):
        (path / f"{number}.jsonl.zst").hardlink_to(shard)
    return path


def as_one_frame(shard, path):
    """As the `zstd` command writes it. Only one thread can unpack a frame."""
    with zstd.open(path := path / "one.jsonl.zst", "wb") as stream:
        stream.writelines([zstd.decompress(shard.read_bytes())] * SHARDS_IN_ONE_FILE)
    return path


def as_many_frames(shard, path):
    (path := path / "one.jsonl.zst").write_bytes(shard.read_bytes() * SHARDS_IN_ONE_FILE)
    return path


INPUTS = {
    f"{SHARDS} `.jsonl.zst` shards": as_folder,
    f"{SHARDS_IN_ONE_FILE} in one file, as one frame": as_one_frame,
    f"{SHARDS_IN_ONE_FILE} in one file, as nlpcore writes it": as_many_frames,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_recipe(folder := tmp_path_factory.mktemp("recipe"))
    random.Random(0).shuffle(texts := english()[::2] + pages())
    write_records(folder / "shard.jsonl", list(enumerate(texts)))
    data = (folder / "shard.jsonl").read_bytes()
    with files.writing(folder / "shard.jsonl.zst") as stream:
        frames = len(data) >> 22  # These have a batch each, as those of a recipe's output do.
        for frame in range(frames):
            stream.write(data[frame * len(data) // frames : (frame + 1) * len(data) // frames])
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("case", INPUTS)
@pytest.mark.parametrize("name", COMMANDS)
def test_busy_cores(record, folder, tmp_path, name, case):
    def command(source, output, threads):
        model = folder / COMMANDS[name]
        return Command(NLPCORE, *name.split(), model, source, "-o", output, "--threads", threads)

    source = INPUTS[case](shard := folder / "shard.jsonl.zst", tmp_path)
    output = tmp_path / ("out" if source.is_dir() else "out.jsonl.zst")
    cores = busy_cores(command(source, output, CORES))
    size = (folder / "shard.jsonl").stat().st_size
    record(f"`{name}`, cores busy of {CORES}, shards of {size / 1e6:.0f} MB", case, f"{cores:.1f}")

    command(shard, alone := tmp_path / "alone.jsonl", 1)()
    expected = alone.read_bytes()
    with zstd.open(output / "0.jsonl.zst" if source.is_dir() else output) as found:
        assert found.read(len(expected)) == expected
    shutil.rmtree(tmp_path)
