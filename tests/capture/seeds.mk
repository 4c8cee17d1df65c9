# `make capture-seeds` writes test-data/fuzz/capture again.

.PHONY: capture-seeds

capture-seeds: $(BUILD)/tests/capture/seeds_main.o $(BUILD)/support.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $(BUILD)/capture-seeds $^ $(PDX_LIBS)
	mkdir -p test-data/fuzz/capture
	$(BUILD)/capture-seeds test-data/fuzz/capture
	gzip -9n <test-data/fuzz/capture/pipe >test-data/fuzz/capture/gzip
	xz -0 <test-data/fuzz/capture/file >test-data/fuzz/capture/xz
