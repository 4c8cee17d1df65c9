# Speed beside each peer, and behaviour at scale. ONLY selects by name: make bench ONLY=pt-mix

BENCH_ENVIRONMENT = PDX_BUILD=$(abspath $(BUILD)) SHARED=$(abspath $(SHARED))
BENCH_TOOLS := $(addprefix $(BUILD)/,pdx libipt_baseline ptsynth comm-trace)

.PHONY: bench bench-gate bench-scale bench-tools

$(BUILD)/comm-trace: $(BUILD)/tests/bench/comm_trace_main.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lz

bench-tools:
	@packaging/install-packages build bench
	@$(MAKE) --no-print-directory $(ALL_CORES) $(BENCH_TOOLS)

bench: bench-tools
	@$(BENCH_ENVIRONMENT) /usr/bin/python3 tests/bench/speed.py $(ONLY)

bench-scale: bench-tools
	@$(BENCH_ENVIRONMENT) /usr/bin/python3 tests/bench/scale.py $(ONLY)

bench-gate: bench-tools
	@$(BENCH_ENVIRONMENT) /usr/bin/python3 tests/bench/gate.py $(ROUNDS)
