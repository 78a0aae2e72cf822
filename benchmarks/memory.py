"""Remembers what each network gave for each item, so that many draws cost one pass.

For accuracy alone: nothing that is timed uses it.
"""

import atexit
import hashlib
import sqlite3

import numpy as np
from safetensors.numpy import load, save

from benchmarks.data import CACHE
from handful.models.graphs import Graph


def remember_outputs():
    CACHE.mkdir(exist_ok=True)
    store = sqlite3.connect(CACHE / "outputs.sqlite", timeout=600, isolation_level=None)
    store.execute("pragma journal_mode = wal")
    store.execute("create table if not exists outputs (key blob primary key, arrays blob)")
    atexit.register(store.close)
    known = {}

    def recall(key):
        if key not in known:
            row = store.execute("select arrays from outputs where key = ?", [key]).fetchone()
            if row:
                known[key] = [array[0] for _, array in sorted(load(row[0]).items())]
        return key in known

    def remembered(method):
        def wrapper(graph, *columns):
            prefix = graph.compiled.folder.name.encode()
            keys = [
                hashlib.sha1(prefix + b"\0".join(map(_content, row))).digest()
                for row in zip(*columns, strict=True)
            ]
            new = [i for i, key in enumerate(keys) if not recall(key)]
            if new:
                outputs = method(graph, *([column[i] for i in new] for column in columns))
                rows = [
                    (keys[i], save({str(j): out[at : at + 1] for j, out in enumerate(outputs)}))
                    for at, i in enumerate(new)
                ]
                store.execute("begin immediate")
                store.executemany("replace into outputs values (?, ?)", rows)
                store.execute("commit")
                known.update({keys[i]: [out[at] for out in outputs] for at, i in enumerate(new)})
            return [np.stack(parts) for parts in zip(*map(known.get, keys), strict=True)]

        return wrapper

    Graph.read, Graph.look = remembered(Graph.read), remembered(Graph.look)


def _content(item):
    return item.encode() if isinstance(item, str) else item.tobytes()
