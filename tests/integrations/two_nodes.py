"""Runs a Ray cluster of two nodes on loopback, prints its address, and stops when stdin ends."""

import sys

from handful.integrations.ray import on_this_machine_alone

with on_this_machine_alone():
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        for _ in range(2):
            cluster.add_node(num_cpus=1, object_store_memory=200 * 2**20, include_dashboard=False)
        print(cluster.address, flush=True)
        sys.stdin.read()
    finally:
        cluster.shutdown()
