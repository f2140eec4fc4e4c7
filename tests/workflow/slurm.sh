#!/usr/bin/env bash
# Start a one-machine SLURM with its state in $1, and run the rest of the arguments on it.
# Call it inside new network, mount and process namespaces, so that the machine stays as it was.
set -euo pipefail
state=$1
shift

ip link set lo up
ip addr add 127.0.0.2/8 dev lo
mkdir -p "$state"/{spool,saved,etc}
# The executor drops SLURM_CONF before srun, so the file must be at its default path.
mount --bind "$state/etc" /etc/slurm
mount -t tmpfs tmpfs /run
mkdir /run/munge
cat >/etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
StateSaveLocation=$state/saved
SlurmdSpoolDir=$state/spool
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=all Nodes=ALL Default=YES State=UP
CONF

mungekey --create --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --log-file "$state/munged.log" --seed-file "$state/seed"
slurmctld
slurmd
timeout 60 sh -c 'until sinfo -h -o %t | grep -q idle; do sleep 1; done'
"$@"
echo "completed on SLURM: $(squeue -h -t COMPLETED | wc -l)"
