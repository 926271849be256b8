import os

import pytest

from tomak._support import resources


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/pod/box", {"pod/cpu.max": "50000 100000", "pod/box/cpu.max": "max 100000"}, 1),
        ("0::/hidden/from/us", {"cpu.max": "400000 100000"}, 4),
        (
            "3:memory:/a\n2:cpu,cpuacct:/a",
            {"cpu,cpuacct/cpu.cfs_quota_us": "200000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            2,
        ),
        ("2:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
        ("", {}, None),
    ],
)
def test_the_quota_of_a_cgroup(tmp_path, membership, files, cores):
    for name, text in {**files, "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert resources._cpu_quota(str(tmp_path), str(tmp_path / "membership")) == cores


def test_what_decides_the_number_of_threads(monkeypatch):
    monkeypatch.delenv("TOMAK_NUM_THREADS", raising=False)
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "true")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(resources, "_cpu_quota", lambda: None)
    assert resources.thread_count() == 64
    monkeypatch.setattr(resources, "_cpu_quota", lambda: 4)
    assert resources.thread_count() == 4
    monkeypatch.setenv("TOKENIZERS_PARALLELISM", "False")
    assert resources.thread_count() == 1
    monkeypatch.setenv("TOMAK_NUM_THREADS", "7")
    assert resources.thread_count() == 7
