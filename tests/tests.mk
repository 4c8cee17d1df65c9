# The Criterion suite, and the scripts that compare pdx with ground truth and with other tools.

# A file named *_main.c is a program of its own, built by the makefile beside it.
SUITE_SOURCES := $(filter-out %_main.c,$(wildcard $(LAYERS:%=tests/%/*.c) $(LAYERS:%=tests/%/*/*.c)))
SUPPORT_SOURCES := $(filter-out %_main.c,$(wildcard tests/support/*.c tests/support/ptsynth/*.c))
SUITE_OBJECTS := $(SUITE_SOURCES:%.c=$(BUILD)/%.o)
SUPPORT_OBJECTS := $(SUPPORT_SOURCES:%.c=$(BUILD)/%.o)
TEST_WARNINGS := -Wall -Wextra
SHARED ?= ../shared

.PHONY: test suite conformance check-peers check-structure lint

$(BUILD)/tests/%.o: tests/%.c
	@mkdir -p $(@D)
	$(CC) $(PDX_CPPFLAGS) -Itests $(CPPFLAGS) $(PDX_CFLAGS) $(TEST_WARNINGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/support.a: $(SUPPORT_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/pdx-tests: $(SUITE_OBJECTS) $(BUILD)/support.a $(BUILD)/internal.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lcriterion $(PDX_LIBS)

# Installs what is missing first.
test:
	@packaging/install-packages build test
	@$(MAKE) --no-print-directory $(ALL_CORES) suite

# ONLY selects tests: make suite ONLY='cursor/*'
suite: $(BUILD)/pdx $(BUILD)/pdx-tests
	PDX_BUILD=$(abspath $(BUILD)) $(BUILD)/pdx-tests $(if $(ONLY),--filter '$(ONLY)',--tap=$(BUILD)/suite.tap)
	$(if $(ONLY),,@sed -n 's/^ok - \([^ ]*\) .*# SKIP.*/*** SKIPPED: \1 ***/p' $(BUILD)/suite.tap)

# ONLY selects scripts by name: make conformance ONLY=pt-truth
conformance: $(BUILD)/pdx
	@PDX_BUILD=$(abspath $(BUILD)) SHARED=$(abspath $(SHARED)) tests/run-scripts conformance $(ONLY)

check-peers: $(BUILD)/pdx
	@PDX_BUILD=$(abspath $(BUILD)) SHARED=$(abspath $(SHARED)) tests/run-scripts peers $(ONLY)

check-structure: $(LIB_OBJECTS) $(CLI_OBJECTS)
	tests/check-layers $(LAYERS)
	@tests/check-circles $^
	@! grep -rhoE 'struct pdx_\w+ \{' src include | sort | uniq -d | sed 's/{/is defined twice/' | grep .

lint: check-structure
	BUILD=$(BUILD) JOBS=$$(nproc) TIDY_FLAGS='-isystem $(LIBPERF_INCLUDE)' tests/lint

-include $(wildcard $(BUILD)/tests/*/*.d $(BUILD)/tests/*/*/*.d)
