#!/bin/bash
# The Slurm array script gives the bytes of a single run.
# The daemons run in a network namespace of their own, which has nothing but loopback.
set -euo pipefail

if [ "${1:-}" != isolated ]; then
	exec unshare --net --uts "$0" isolated
fi
ip link set lo up
# Slurm resolves with AI_ADDRCONFIG, for which 127.0.0.1 alone does not count as an address.
ip address add 127.0.0.2/8 dev lo
hostname localhost
source tests/cluster/inputs.bash

daemons=()
trap 'kill "${daemons[@]}"; wait' EXIT

mkdir -m 755 munge state spool
mungekey --create --keyfile munge/key
munged --foreground --force --socket "$PWD/munge/socket" --key-file "$PWD/munge/key" \
	--pid-file "$PWD/munge/pid" --seed-file "$PWD/munge/seed" 2>munge/output &
daemons+=($!)

export SLURM_CONF=$PWD/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=check
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$PWD/munge/socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=localhost Default=YES
END

# usage: wait_for COMMAND...
wait_for() {
	local deadline=$((SECONDS + 60))

	while ((SECONDS < deadline)); do
		if "$@" 2>/dev/null; then return; fi
		sleep 0.2
	done
	echo "gave up waiting for: $*"
	tail munge/output ./*.output
	return 1
}

node_is_idle() {
	[ "$(sinfo --noheader --format %t)" = idle ]
}

wait_for test -S munge/socket
slurmctld -D 2>slurmctld.output &
daemons+=($!)
slurmd -D 2>slurmd.output &
daemons+=($!)
wait_for node_is_idle
check_recipe pdx-slurm
