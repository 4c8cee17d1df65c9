# export.py and estimates.py replay real runs, which qemu logs with this plugin.
check-peers: $(BUILD)/execlog.so $(addprefix $(BUILD)/workloads/,sqlite lua cxx)

.PHONY: lint-peers-js
lint-web: lint-peers-js
lint-peers-js: tests/web/node_modules/.package-lock.json
	tests/web/node_modules/.bin/tsc --allowJs --checkJs --strict --noEmit --target es2022 \
		--module node16 tests/peers/node.d.ts tests/peers/perfetto_engine.js
