#!/bin/sh
# Left alone, Ray looks for the machine's outside address and for cloud metadata servers.
RAY_USAGE_STATS_ENABLED=0 exec unshare --net -- sh -ec 'ip link set dev lo up; exec "$0" "$@"' "$@"
