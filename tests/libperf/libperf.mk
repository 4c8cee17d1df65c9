# `make check-libperf` compares pdx's idea of perf.data with libperf's perf/event.h. The header is
# GPL, so it stays out of the tree: it comes from LIBPERF_INCLUDE, or else from the distribution.

LIBPERF_DIR := $(BUILD)/libperf
LIBPERF_INCLUDE ?= $(patsubst %/perf/event.h,%,$(firstword \
	$(wildcard /usr/local/include/perf/event.h /usr/include/perf/event.h) \
	$(LIBPERF_DIR)/include/perf/event.h))

.PHONY: check-libperf

check-libperf: $(LIBPERF_DIR)/check
	$<

lint: $(LIBPERF_INCLUDE)/perf/event.h

$(LIBPERF_DIR)/include/perf/event.h:
	tests/libperf/fetch-header $@

$(LIBPERF_DIR)/check: tests/libperf/check_main.c $(LIBPERF_INCLUDE)/perf/event.h $(BUILD)/internal.a
	@mkdir -p $(@D)
	$(CC) $(PDX_CPPFLAGS) -isystem $(LIBPERF_INCLUDE) $(CPPFLAGS) $(TEST_WARNINGS) $(CFLAGS) \
		$(LDFLAGS) -o $@ $< $(BUILD)/internal.a $(PDX_LIBS) -lcriterion
