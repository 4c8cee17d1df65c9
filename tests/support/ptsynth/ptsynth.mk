# The generator of Intel PT captures as a program, and the tools around it.

PTSYNTH := tests/support/ptsynth
PTSYNTH_SOURCES := $(filter-out %_main.c,$(wildcard $(PTSYNTH)/*.c)) \
	$(addprefix tests/support/,blob.c elf_writer.c perf_writer.c perf_writer_records.c)

$(BUILD)/ptsynth: $(BUILD)/$(PTSYNTH)/ptsynth_main.o $(PTSYNTH_SOURCES:%.c=$(BUILD)/%.o)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lZydis -lzstd

check-peers: $(BUILD)/ptsynth
