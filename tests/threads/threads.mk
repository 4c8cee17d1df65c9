# The threaded code under ThreadSanitizer, whose runtime needs addresses that are not randomised.

.PHONY: check-threads

check-threads: $(BUILD)/ptsynth
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/tsan CFLAGS='-O1 -g -fsanitize=thread' all
	@ln -sf ../ptsynth $(BUILD)/tsan/ptsynth
	@PDX_BUILD=$(abspath $(BUILD))/tsan setarch -R tests/run-scripts threads
