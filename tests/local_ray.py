"""A Ray cluster on this machine that listens on loopback only, and asks nothing of any other host."""

import os
import secrets
import tempfile
from contextlib import contextmanager
from unittest import mock


@contextmanager
def local_cluster(workers):
    """The head and each further node have one core to give."""
    with tempfile.TemporaryDirectory(prefix="ray") as folder:  # a socket's path must be short
        environment = {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this keeps Ray to loopback
            "RAY_TMPDIR": folder,
            "RAY_AUTH_TOKEN": secrets.token_hex(32),  # or Ray would write one into the home folder
        }
        with mock.patch.dict(os.environ, environment):
            from ray._private import ray_constants
            from ray._private.node import Node
            from ray.cluster_utils import Cluster

            assert not ray_constants.ENABLE_RAY_CLUSTER, "Ray was imported earlier, and would leave loopback."
            cluster = Cluster()
            node = {"node_ip_address": "127.0.0.1", "num_cpus": 1, "include_log_monitor": False}
            # Notice a loss soon, and do not give way to whatever else runs on a busy machine.
            config = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 300, "worker_niceness": 0}
            config["enable_metrics_collection"] = False
            try:
                # Even with no dashboard and no usage statistics, this process would ask for cloud metadata.
                with mock.patch.object(Node, "start_api_server"):
                    cluster.add_node(**node, no_monitor=True, _system_config=config)
                for _ in range(workers - 1):
                    cluster.add_node(**node)
                yield cluster
            finally:
                cluster.shutdown()
