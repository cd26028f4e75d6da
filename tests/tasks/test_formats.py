import gzip
import io
import json
import sys
import tarfile
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evolver.errors import BadInput
from evolver.settings.tasks import TaskSettings
from evolver.tasks import formats
from evolver.tasks.reader import read_tasks, tasks_from_records

RECORDS = [
    {"question": "Où?", "choices": ["ici", "là"], "answer": 1, "context": "Là."},
    {"question": "Qui?", "choices": ["moi", "toi", "lui"], "answer": 0, "context": None},
]
LINES = "\n".join(map(json.dumps, RECORDS)).encode()
TABLE = pa.Table.from_pylist(RECORDS)


def read(name, data, *field):
    Path(name).write_bytes(data)
    return read_tasks(TaskSettings(tasks=name, field=field))


def digests(file):
    return [task.digest for task in file.tasks]


def parquet(table, **options):
    pq.write_table(table, out := io.BytesIO(), **options)
    return out.getvalue()


def frame():
    return pd.DataFrame(RECORDS, index=[7, 3])


def tar():
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("t.jsonl"))
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [
        ("t.jsonl.gz", gzip.compress(LINES), "gzipped JSONL"),
        ("t.jsonl", gzip.compress(LINES[:50]) + gzip.compress(LINES[50:]), "gzipped JSONL"),
        ("t.jsonl.gz", LINES, "JSONL"),  # a browser unpacked it
        ("T.GZ", gzip.compress(LINES.decode().encode("utf-16")), "gzipped JSONL"),
        ("t.parquet", parquet(TABLE), "Parquet"),
        ("t", parquet(TABLE, compression="zstd", row_group_size=1), "Parquet"),
        ("t.parquet", frame().to_parquet(), "Parquet"),
        ("t.parquet.gz", gzip.compress(parquet(TABLE)), "gzipped Parquet"),
        ("t.json", frame().to_json().encode(), "JSON"),
        ("t.json", frame().to_json(orient="index").encode(), "JSON"),
        ("t.json", frame().to_json(orient="split", indent=2).encode(), "JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_format_gives_the_same_tasks(name, data, kind):
    file = read(name, data)
    assert (digests(file), file.format) == (digests(read("clean.jsonl", LINES)), kind)


def test_parquets_own_types():
    table = pa.table({"question": [b"Pi?"], "answer": pa.array([3.14], pa.float32())})
    file = read("t.parquet", parquet(table.append_column("image", [[b"\x89PNG"]])))
    assert (file.tasks[0].query, file.tasks[0].answers) == ("Pi?", ("3.14",))
    assert "'image'" in file.warnings[0]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (gzip.compress(LINES)[:-9], "damaged gzip"),
        (gzip.compress(b""), "holds no tasks"),
        (tar(), "tar archive"),
        (parquet(TABLE)[:-20], "cannot be read as Parquet"),
        (parquet(TABLE.slice(0, 0)), "holds no tasks"),
        (parquet(pa.table({"question": ["Q", None]})), "row 2: the question is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_named_with_its_cause(data, cause):
    with pytest.raises(BadInput, match=f"^t.*{cause}"):
        read("t", data)


def test_the_limit_on_size_holds_for_what_is_unpacked(monkeypatch):
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(BadInput, match="unpacks to more than 10,000 bytes"):
        read("t.gz", gzip.compress(b" " * 100_000))


def test_parquet_says_what_to_install(monkeypatch):
    data = parquet(TABLE)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(BadInput, match=r"evolver\[parquet\]"):
        read("t.parquet", data)


class Indexed:
    def __getitem__(self, index):
        return RECORDS[index]


@pytest.mark.parametrize(
    "records",
    [
        lambda: iter(RECORDS),
        lambda: map(MappingProxyType, RECORDS),
        lambda: (
            r | {"choices": np.array(r["choices"]), "answer": np.int64(r["answer"])}
            for r in RECORDS
        ),
        Indexed,
        frame,
        lambda: frame().convert_dtypes(),
        lambda: TABLE,
    ],
)
def test_any_iterable_of_mappings_reads_like_a_file(records):
    assert digests(tasks_from_records(records())) == digests(read("clean.jsonl", LINES))


def test_a_mapping_of_splits_is_told_how_to_give_them():
    with pytest.raises(BadInput, match=r"test=data\['test'\]"):
        tasks_from_records({"train": RECORDS, "test": RECORDS})
