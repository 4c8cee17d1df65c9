# Man pages, completion, installation and the Debian package: see docs/install.md.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

COMMANDS := $(patsubst src/cli/cmd_%.c,%,$(wildcard src/cli/cmd_*.c))
GENERATORS := $(BUILD)/generate-man $(BUILD)/generate-completion
PLACE = BUILD='$(BUILD)' VERSION=$(VERSION) SONAME=$(SONAME) COMMANDS='$(COMMANDS)' \
	DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' LIBDIR='$(LIBDIR)'

.PHONY: install uninstall deb

all: $(BUILD)/man/pdx.1 $(COMMANDS:%=$(BUILD)/man/pdx-%.1) $(BUILD)/completion.bash

$(GENERATORS): $(BUILD)/generate-%: $(BUILD)/packaging/generate/%_main.o \
		$(filter-out %/main.o,$(CLI_OBJECTS)) $(BUILD)/internal.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed $(PDX_LIBS)

$(BUILD)/man/%.1: $(BUILD)/generate-man
	@mkdir -p $(@D)
	$< $(word 2,$(subst -, ,$*)) >$@

$(BUILD)/completion.bash: packaging/generate/completion.bash $(BUILD)/generate-completion
	{ cat $< && $(BUILD)/generate-completion; } >$@

install: all
	@$(PLACE) packaging/place install

uninstall:
	@$(PLACE) packaging/place uninstall

# Installs what is missing first.
deb:
	@packaging/install-packages build deb
	@$(MAKE) --no-print-directory all
	@$(PLACE) packaging/deb/build

-include $(wildcard $(BUILD)/packaging/*/*.d)
