# Runs the recipes of packaging/cluster for real. It needs root, and the Debian packages
# slurmctld, slurmd, slurm-client, munge, parallel and iproute2.

.PHONY: check-cluster

check-cluster: $(BUILD)/pdx
	@PDX_BUILD=$(abspath $(BUILD)) tests/run-scripts cluster
