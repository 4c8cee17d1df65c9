# Fails each allocation in turn. ONLY selects cases by name, and EXHAUSTIVE=1 thins nothing out.

.PHONY: check-allocation

INJECTOR := $(BUILD)/tests/allocation/inject.o
WRAPPED := pdx_arena_alloc pdx_arena_copy pdx_arena_string

$(BUILD)/failing-pdx: $(CLI_OBJECTS)
$(BUILD)/failing-example: $(BUILD)/docs/libpdx-example.o
$(BUILD)/failing-pdx $(BUILD)/failing-example: $(INJECTOR) $(BUILD)/internal.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) \
		$(WRAPPED:%=-Wl,--wrap=%) -Wl,--as-needed $(PDX_LIBS)

check-allocation: $(addprefix $(BUILD)/,pdx ptsynth failing-pdx failing-example)
	@PDX_BUILD=$(abspath $(BUILD)) ONLY='$(ONLY)' EXHAUSTIVE=$(EXHAUSTIVE) \
		tests/run-scripts allocation
