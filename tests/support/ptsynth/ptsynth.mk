# The generator of Intel PT captures as a program, and the tools around it.

PTSYNTH := tests/support/ptsynth
PTSYNTH_SOURCES := $(filter-out %_main.c,$(wildcard $(PTSYNTH)/*.c)) \
	$(addprefix tests/support/,blob.c elf_writer.c perf_writer.c perf_writer_records.c)

$(BUILD)/ptsynth: $(BUILD)/$(PTSYNTH)/ptsynth_main.o $(PTSYNTH_SOURCES:%.c=$(BUILD)/%.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lZydis -lzstd

check-peers: $(BUILD)/ptsynth

# These three are never built with sanitizers: one is timed, and qemu runs or loads the others.
$(BUILD)/libipt_baseline: $(PTSYNTH)/baseline/libipt_baseline.c
	@mkdir -p $(@D)
	$(CC) $(PDX_CPPFLAGS) -Itests $(TEST_WARNINGS) -O2 -g -o $@ $< -lipt

$(BUILD)/execlog.so: $(PTSYNTH)/qemu/execlog.c
	@mkdir -p $(@D)
	$(CC) $(TEST_WARNINGS) -O2 -g -shared -fPIC -o $@ $<

WORKLOAD_FLAGS = -O2 -g $(TEST_WARNINGS) -Wl,--build-id \
	-ffile-prefix-map=$(CURDIR)=/opt/demo/src -ffile-prefix-map=$(PTSYNTH)/=
$(BUILD)/workloads/sqlite: WORKLOAD_LINK = -static -lsqlite3 -lm
$(BUILD)/workloads/zstd: WORKLOAD_LINK = -static-pie -lzstd
$(BUILD)/workloads/lua: WORKLOAD_LINK = -static-pie -llua5.4 -lm
$(BUILD)/workloads/nbody: WORKLOAD_LINK = -static -mavx2 -mfma -lm

$(BUILD)/workloads/%: $(PTSYNTH)/workloads/%.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -o $@ $< $(WORKLOAD_LINK)

$(BUILD)/workloads/%: $(PTSYNTH)/workloads/%.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(WORKLOAD_FLAGS) -o $@ $< -static-pie
