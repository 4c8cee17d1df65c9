# Checks of what users install. check-fresh takes minutes and needs root, so CI leaves it out.

.PHONY: check-install check-fresh

check-install: all
	@packaging/install-packages deb install
	+@PDX_BUILD=$(abspath $(BUILD)) VERSION=$(VERSION) tests/run-scripts install $(ONLY)

check-fresh:
	@packaging/install-packages fresh
	tests/install/fresh/run $(BUILD)/fresh
