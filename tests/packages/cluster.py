"""Runs a command beside a Ray cluster of two nodes with one core each, on loopback.

    unshare --user --map-root-user --net python cluster.py [--kill] COMMAND...

With `--kill`, the second node is killed while it works on a shard. Give it a home folder of its own.
"""

import fcntl
import logging
import os
import socket
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

SET_FLAGS, UP = 0x8914, 1


def isolate():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this needs a network namespace of its own"
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Otherwise Ray looks for an outward address, even when it is given 127.0.0.1.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    # Without this file it asks metadata services which cloud it is in, even with statistics off.
    Path("~/ray_bootstrap_config.yaml").expanduser().write_text("max_workers: 0\n")


def is_working(node):
    import psutil  # Ray brings it.

    with suppress(psutil.Error):
        raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
        return any(child.cmdline()[1:3] == ["shard", "work"] for child in raylet.children(recursive=True))


def main(command, kill):
    isolate()
    # By default Ray's workers give way to every other process, which would spoil a comparison.
    os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112 (Ray's own spelling)
    from ray.cluster_utils import Cluster

    logging.disable(logging.WARNING)
    # A node that may have a TPU asks a metadata service about it.
    node = {"node_ip_address": "127.0.0.1", "num_cpus": 1, "resources": {"TPU": 0}}
    quick = {"health_check_period_ms": 500, "health_check_initial_delay_ms": 0} if kill else {}
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        cluster = Cluster(enable_token_auth=False)
        try:
            os.environ["RAY_TMPDIR"] = folder
            cluster.add_node(include_dashboard=False, _system_config=quick, **node)
            second = cluster.add_node(**node)
            with subprocess.Popen(command, env={**os.environ, "RAY_ADDRESS": cluster.address}) as job:
                while kill and job.poll() is None:
                    if is_working(second):
                        cluster.remove_node(second, allow_graceful=False)
                        print("killed a node at work", file=sys.stderr)
                        break
                    time.sleep(0.02)
            return job.returncode
        finally:
            cluster.shutdown()


if __name__ == "__main__":
    kill = sys.argv[1] == "--kill"
    sys.exit(main(sys.argv[1 + kill :], kill))
