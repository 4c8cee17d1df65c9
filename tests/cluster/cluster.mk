# Runs the recipes of packaging/cluster for real. It needs root, and installs what is missing.

.PHONY: check-cluster

check-cluster: $(BUILD)/pdx
	@packaging/install-packages cluster
	@PDX_BUILD=$(abspath $(BUILD)) tests/run-scripts cluster
