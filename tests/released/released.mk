# Compares today's pdx and libpdx with those of each commit in tests/released/commits.

# Several worktrees may share this directory.
RELEASED_BUILDS ?= $(BUILD)/released

.PHONY: check-released released-builds

released-builds:
	@CC='$(CC)' bash tests/released/build.bash $(abspath $(RELEASED_BUILDS))

# ONLY selects scripts by name: make check-released ONLY=outputs
check-released: all released-builds
	@PDX_BUILD=$(abspath $(BUILD)) SHARED=$(abspath $(SHARED)) CC='$(CC)' \
		RELEASED_BUILDS=$(abspath $(RELEASED_BUILDS)) tests/run-scripts released $(ONLY)
