# libFuzzer targets: tests/fuzz/NAME_fuzz.c, seeded from test-data/fuzz/NAME and FUZZ_SEEDS_NAME.
#   make fuzz-NAME [FUZZ_SECONDS=600]   fuzzes one target
#   make fuzz                           fuzzes each in turn
#   make fuzz-replay                    runs every target on its seeds and kept findings
# The target `capture` also saves the inputs on which libtraceevent faults. That happens in a child
# process, which pdx outlives, so only a run that stops has found a fault of pdx.

FUZZ_SECONDS ?= 600
FUZZ_BUILD ?= $(BUILD)/fuzz
FUZZ_CC ?= clang
FUZZ_CFLAGS := -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
FUZZ_NAMES := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SHARED := $(filter-out %_fuzz.c %_main.c,$(wildcard tests/fuzz/*.c))
FUZZ_LIMITS := -timeout=10 -rss_limit_mb=4096
fuzz_seeds = $(wildcard test-data/fuzz/$1) $(FUZZ_SEEDS_$1)
fuzz_make = $(MAKE) --no-print-directory BUILD=$(FUZZ_BUILD) CC='$(FUZZ_CC)' CFLAGS='$(FUZZ_CFLAGS)'

.PHONY: fuzz fuzz-replay $(FUZZ_NAMES:%=fuzz-%)

$(FUZZ_NAMES:%=$(BUILD)/%-fuzzer): $(BUILD)/%-fuzzer: $(BUILD)/tests/fuzz/%_fuzz.o \
		$(FUZZ_SHARED:%.c=$(BUILD)/%.o) $(BUILD)/support.a $(BUILD)/internal.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer -o $@ $^ $(PDX_LIBS)

fuzz: $(FUZZ_NAMES:%=fuzz-%)

$(FUZZ_NAMES:%=fuzz-%): fuzz-%:
	+$(fuzz_make) $(FUZZ_BUILD)/$*-fuzzer
	mkdir -p $(FUZZ_BUILD)/corpus/$*
	$(FUZZ_BUILD)/$*-fuzzer $(FUZZ_LIMITS) -max_total_time=$(FUZZ_SECONDS) -max_len=65536 \
		-verbosity=0 -print_final_stats=1 -artifact_prefix=$(FUZZ_BUILD)/$*- \
		$(FUZZ_BUILD)/corpus/$* $(call fuzz_seeds,$*)

fuzz-replay:
	+$(fuzz_make) $(FUZZ_NAMES:%=$(FUZZ_BUILD)/%-fuzzer)
	$(foreach name,$(FUZZ_NAMES),$(FUZZ_BUILD)/$(name)-fuzzer $(FUZZ_LIMITS) -runs=0 \
		-verbosity=0 -artifact_prefix=$(FUZZ_BUILD)/ $(call fuzz_seeds,$(name)) &&) true
