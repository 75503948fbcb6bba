#!/usr/bin/env bash
# Runs the cluster's tests with each node in network and process namespaces of its own, as in containers. The tests take
# their commands from compose.yaml. There is no route out, and the host's network is not touched. Needs root and iproute2.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ -z ${RIDGELINE_NAMESPACES:-} ]]; then
    RIDGELINE_NAMESPACES=1 exec unshare --net --mount "$PWD/deploy/namespaces.sh" "$@"
fi

mount -t tmpfs tmpfs /run
printf '127.0.0.1 localhost %s\n10.77.0.10 head\n' "$(hostname)" >/run/hosts
mount --bind /run/hosts /etc/hosts
ip link set lo up
ip link add bridge0 type bridge
ip address add 10.77.0.1/24 dev bridge0
ip link set bridge0 up
for number in 0 1 2 3 4; do
    ip netns add "node$number"
    ip link add "port$number" type veth peer name eth0 netns "node$number"
    ip link set "port$number" master bridge0 up
    ip -n "node$number" address add "10.77.0.1$number/24" dev eth0
    ip -n "node$number" link set eth0 up
    ip -n "node$number" link set lo up
done

.venv/bin/pytest tests/workers/test_cluster.py "$@"
