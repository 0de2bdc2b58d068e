"""Whatever happens to a file's bytes, the result is records or our own error."""

import gzip
import io
import json
import os
import random
import zipfile
from collections import Counter

import pandas as pd
import pytest

from judge_workbench.errors import InputError
from judge_workbench.readers import ReadOptions, read_data

TRIES = int(os.environ.get("DAMAGE_TRIES", "80"))
ROWS = [{"id": at, "answer": "é", "contexts": ["a"], "latency_s": 0.5, "human": "pass"} for at in range(3)]


def written(write):
    file = io.BytesIO()
    write(pd.DataFrame(ROWS), file)
    return file.getvalue()


VALID = {
    "csv": lambda: written(pd.DataFrame.to_csv),
    "utf-16": lambda: written(pd.DataFrame.to_csv).decode().encode("utf-16"),
    "json": lambda: json.dumps(ROWS, indent=1).encode(),
    "jsonl": lambda: "\n".join(map(json.dumps, ROWS)).encode(),
    "gzip": lambda: gzip.compress(json.dumps(ROWS).encode(), mtime=0),
    "parquet": lambda: written(pd.DataFrame.to_parquet),
    "xlsx": lambda: written(pd.DataFrame.to_excel),
}


def damaged(data, rng):
    start = rng.randrange(len(data))
    end = rng.choice([start, start + 1, start + rng.randrange(20), len(data)])
    filling = rng.choice(
        [b"", rng.randbytes(end - start), rng.choice(b'09"<>{}[],\n').to_bytes(), data[start:end] * 2]
    )
    return data[:start] + filling + data[end:]


def damaged_inside(data, rng):
    """A sound zip file, one of whose parts is not."""
    packed, chosen = io.BytesIO(), rng.choice(["sheet1.xml", "sheet1.xml", "workbook.xml", "styles.xml"])
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(packed, "w") as target:
        for name in source.namelist():
            target.writestr(
                name, damaged(source.read(name), rng) if name.endswith(chosen) else source.read(name)
            )
    return packed.getvalue()


@pytest.mark.parametrize(("kind", "damage"), [*((kind, damaged) for kind in VALID), ("xlsx", damaged_inside)])
def test_a_damaged_file(saved, kind, damage):
    valid, rng, outcomes = VALID[kind](), random.Random(0), Counter()
    assert len(read_data(saved(valid, "data")).runs) == len(ROWS)
    for _ in range(TRIES):
        try:
            runs = read_data(
                saved(damage(valid, rng), "data"), ReadOptions(skip_bad_rows=rng.random() < 0.5)
            ).runs
        except InputError as error:
            outcomes["refused" if str(error).startswith("data") else str(error)] += 1
        else:
            json.dumps([run.to_dict() for run in runs], ensure_ascii=False, allow_nan=False).encode()
            outcomes["read"] += 1
    assert set(outcomes) == {"read", "refused"}
