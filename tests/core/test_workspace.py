import numpy as np
import pytest

from nlpcore.core import cgroups, columns, memory
from nlpcore.core.workspace import Workspace


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("size", [1, 4096, 4097, 50_000])
def test_random_access_matches_numpy(monkeypatch, on_disk, size):
    monkeypatch.setattr(columns, "CHUNK_ITEMS", 7000)
    rng, workspace = np.random.default_rng(size), Workspace("64K")
    workspace.on_disk = on_disk
    values, indices = rng.random(size), rng.integers(0, size, 30_000, np.uint32)
    value_column = workspace.build(size, np.float64, values.__getitem__)
    index_column = workspace.collect(np.array_split(indices, 7), 99_999, np.uint32)
    np.testing.assert_array_equal(
        workspace.gather(value_column, index_column)(slice(5, None)), values[indices[5:]]
    )
    counts = workspace.bincount(index_column, size)
    np.testing.assert_array_equal(counts[:], np.bincount(indices, minlength=size))

    index_column[:] = np.sort(indices)
    assert columns.sample(index_column, 11).tolist() == np.sort(indices)[::11].tolist()
    assert columns.search(index_column, [0, 9, size]).tolist() == [0, (indices < 9).sum(), 30_000]


@pytest.mark.parametrize(
    ("option", "size"), [("512M", 2**29), ("1.5 GB", 3 * 2**29), ("64kib", 2**16), (10**6, 10**6)]
)
def test_sizes(option, size):
    assert memory.memory_budget(option) == size


@pytest.mark.parametrize("option", ["lots", "512", "-1G", 512])
def test_a_size_without_a_sensible_unit_is_refused(option):
    with pytest.raises(ValueError, match="memory"):
        memory.memory_budget(option)


@pytest.mark.parametrize(
    "file", ["memory.max", "jobs/memory.max", "memory/jobs/ours/memory.limit_in_bytes"]
)
def test_the_default_respects_the_container(monkeypatch, tmp_path, file):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / file).write_text("400000000\n")
    (tmp_path / "own").write_text("0::/jobs/ours\n")
    monkeypatch.setattr(cgroups, "_CGROUPS", tmp_path)
    monkeypatch.setattr(cgroups, "_OWN_CGROUPS", tmp_path / "own")
    assert (memory.memory_budget(None), memory.memory_budget("50%")) == (3e8, 2e8)


@pytest.mark.parametrize(
    "files",
    [
        {"cpu.max": "max 100000", "jobs/cpu.max": "150000 100000"},
        {"cpu/jobs/cpu.cfs_quota_us": "150000\n", "cpu/jobs/cpu.cfs_period_us": "100000\n"},
    ],
)
def test_the_quota_of_cpus_is_found_above_the_own_group(monkeypatch, tmp_path, files):
    for name, text in (files | {"own": "0::/jobs/ours\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cgroups, "_CGROUPS", tmp_path)
    monkeypatch.setattr(cgroups, "_OWN_CGROUPS", tmp_path / "own")
    assert list(cgroups.cpu_limits()) == [1.5]
