"""How long does a search among 10,000 records take, embedding aside?

    python -m benchmarks.knowledge_search [--records N] [--dimensions N]

It starts a PostgreSQL of its own on loopback, which `.ci/install-servers` installs.
"""

import argparse
import tempfile
import time
from statistics import median

import numpy as np
import pytest

from evolver.knowledge.location import open_store
from evolver.knowledge.record import Record
from evolver.models.vectors import Embedding, pack
from evolver.settings.knowledge import KnowledgeSettings
from tests.support import servers


def measure(location, options):
    rng = np.random.default_rng(0)

    def vector():
        return Embedding("random", pack(rng.normal(size=options.dimensions).tolist()))

    def timed(store, query):
        began = time.perf_counter()
        assert len(store.search(query)) == 10
        return 1000 * (time.perf_counter() - began)

    settings = KnowledgeSettings(knowledge=location)
    alike = {"kind": "idea", "name": "idea", "description": "word " * 80, "status": "approved"}
    with open_store(settings) as store:
        store.add(
            Record(id=f"{n:012}", embedding=vector(), **alike) for n in range(options.records)
        )
    firsts = []
    for _ in range(5):
        with open_store(settings) as store:
            firsts.append(timed(store, vector()))
    with open_store(settings) as store:
        later = sorted([timed(store, vector()) for _ in range(101)][1:])
    return (
        f"first search after opening: median {median(firsts):.1f} ms, worst {max(firsts):.1f} ms; "
        f"later ones: median {median(later):.1f} ms, 95th percentile {later[94]:.1f} ms"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--records", type=int, default=10_000)
    parser.add_argument("--dimensions", type=int, default=384)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print("SQLite:", measure(f"{scratch}/knowledge.db", options))
    try:
        with servers.postgres() as server:
            print("PostgreSQL:", measure(servers.new_database(server, "bench"), options))
    except pytest.skip.Exception as missing:
        raise SystemExit(f"PostgreSQL was not measured: it {missing}") from None


if __name__ == "__main__":
    main()
