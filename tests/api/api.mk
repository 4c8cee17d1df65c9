# The example of libpdx, which the suite runs. It sees only what an installed libpdx offers.

suite: $(BUILD)/libpdx-example $(BUILD)/libpdx-example-c++

EXAMPLE_FLAGS = -Iinclude -Wall -Wpedantic $(WERROR) $(CFLAGS) $(LDFLAGS) -Wl,-rpath,'$$ORIGIN'

$(BUILD)/libpdx-example: docs/libpdx-example.c $(BUILD)/$(SONAME)
	$(CC) -std=c99 $(EXAMPLE_FLAGS) -o $@ $^

$(BUILD)/libpdx-example-c++: docs/libpdx-example.c $(BUILD)/$(SONAME)
	$(CXX) -std=c++20 $(EXAMPLE_FLAGS) -o $@ -x c++ $< -x none $(BUILD)/$(SONAME)
