# `make` builds build/pdx and libpdx. The checks live in tests/, installation in packaging/.

VERSION := 0.1.0
SONAME := libpdx.so.1
BUILD ?= build
CFLAGS ?= -O2 -g

# The layers of src/, lowest first. A layer includes only those before it.
LAYERS := base output capture machine arch image bundle locate lifter code pt recording profile \
	analysis listing export jobs api cli

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wstrict-prototypes -Wmissing-prototypes -Wpointer-arith -Wimplicit-fallthrough
PDX_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -DPDX_VERSION='"$(VERSION)"' \
	-Iinclude -Isrc -I$(BUILD)/embed
PDX_CFLAGS := -pthread -fPIC -fvisibility=hidden -MMD -MP $(WERROR)
PDX_LIBS := -pthread -lZydis -ldw -lelf -ltraceevent -ljansson \
	-lpcre2-8 -lzstd -llzma -ldeflate -lz -liberty -lm

CLI_SOURCES := $(wildcard src/cli/*.c)
LIB_SOURCES := $(filter-out $(CLI_SOURCES),$(wildcard src/*/*.c src/*/*/*.c))

# libipt, for --decoder libipt, exists only on x86. LIBIPT=no leaves it out there too.
LIBIPT ?= $(if $(filter x86_64-% i386-% i686-%,$(shell $(CC) -dumpmachine)),yes,no)
ifeq ($(LIBIPT),no)
LIB_SOURCES := $(filter-out src/pt/libipt/%,$(LIB_SOURCES))
PDX_CPPFLAGS += -DPDX_WITHOUT_LIBIPT
else
PDX_LIBS += -lipt
endif

CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/%.o)
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(BUILD)/%.o)

# A source file embeds FILE by including "FILE.inc", a list of its bytes.
EMBEDDED := $(wildcard formats/lifters/* src/export/html/web/* src/output/web/*)
EMBEDDED_LISTS := $(EMBEDDED:%=$(BUILD)/embed/%.inc)

# For a target that installs packages and then builds: on all cores, unless -j was given.
ALL_CORES = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: all demo clean
.DELETE_ON_ERROR:

all: $(BUILD)/pdx $(BUILD)/$(SONAME)

$(BUILD)/pdx: $(CLI_OBJECTS) $(BUILD)/internal.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed $(PDX_LIBS)

$(BUILD)/$(SONAME): src/api/libpdx.map $(filter $(BUILD)/src/api/%,$(LIB_OBJECTS)) $(BUILD)/internal.a
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ -Wl,-soname,$(SONAME),--version-script,$< \
		$(filter-out $<,$^) -Wl,--as-needed $(PDX_LIBS)

$(BUILD)/internal.a: $(LIB_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/%.o: %.c | $(EMBEDDED_LISTS)
	@mkdir -p $(@D)
	$(CC) $(PDX_CPPFLAGS) $(CPPFLAGS) $(PDX_CFLAGS) $(WARNINGS) $(CFLAGS) -c -o $@ $<

$(EMBEDDED_LISTS): $(BUILD)/embed/%.inc: %
	@mkdir -p $(@D)
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

# Installs what is missing first.
demo:
	@packaging/install-packages build
	@$(MAKE) --no-print-directory $(ALL_CORES) -s $(BUILD)/pdx
	$(BUILD)/pdx analyze --symfs test-data/samples/symfs test-data/samples/fractal.data
	$(BUILD)/pdx analyze --symfs test-data/pt/symfs test-data/pt/ripple.data
	$(BUILD)/pdx lifted --top 5 --symfs test-data/lifted/symfs test-data/lifted/game-pt.data

clean:
	rm -rf $(BUILD)

include $(wildcard tests/*.mk tests/*/*.mk tests/*/*/*.mk packaging/*.mk)
-include $(CLI_OBJECTS:.o=.d) $(LIB_OBJECTS:.o=.d)
