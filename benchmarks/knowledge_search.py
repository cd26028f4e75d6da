"""How long does a search among 10,000 records take, embedding aside?

    python benchmarks/knowledge_search.py [--records N] [--dimensions N] [POSTGRES_URL]

SQLite is always measured. In PostgreSQL it uses an organisation of its own, and removes it after.
"""

import argparse
import secrets
import tempfile
import time
from statistics import median

import numpy as np

from evolver.knowledge.location import open_store
from evolver.knowledge.record import Record
from evolver.models.vectors import Embedding, pack
from evolver.settings.knowledge import KnowledgeSettings


def measure(location, options):
    rng = np.random.default_rng(0)

    def vector():
        return Embedding("random", pack(rng.normal(size=options.dimensions).tolist()))

    def timed(store, query):
        began = time.perf_counter()
        assert len(store.search(query)) == 10
        return 1000 * (time.perf_counter() - began)

    settings = KnowledgeSettings(knowledge=location, organisation=f"bench-{secrets.token_hex(4)}")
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
        for table in ("knowledge_records", "knowledge_embedders"):
            store.query(f"DELETE FROM {table} WHERE org = ?", settings.organisation)
    return (
        f"first search after opening {median(firsts):.1f} ms; "
        f"later ones: median {median(later):.1f} ms, 95th percentile {later[94]:.1f} ms"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("postgres_url", nargs="?")
    parser.add_argument("--records", type=int, default=10_000)
    parser.add_argument("--dimensions", type=int, default=384)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print("SQLite:", measure(f"{scratch}/knowledge.db", options))
    if options.postgres_url:
        print("PostgreSQL:", measure(options.postgres_url, options))


if __name__ == "__main__":
    main()
