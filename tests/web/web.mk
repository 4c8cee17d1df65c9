# The HTML report: linters and a type checker for its sources, and tests in a browser.

WEB_TOOLS := tests/web/node_modules

.PHONY: lint-web web-browser check-web report-picture

$(WEB_TOOLS)/.package-lock.json: tests/web/package-lock.json
	@command -v npm >/dev/null || packaging/install-packages node
	cd tests/web && npm ci --ignore-scripts --no-audit --no-fund

lint-web: $(WEB_TOOLS)/.package-lock.json
	$(WEB_TOOLS)/.bin/eslint --config tests/web/eslint.config.js --max-warnings 0 \
		src/export/html/web/* src/output/web/* tests/web/*.js
	$(WEB_TOOLS)/.bin/tsc --project tests/web

# CHROMIUM names the browser, if it is not the chromium on PATH.
web-browser: $(WEB_TOOLS)/.package-lock.json
	@packaging/install-packages web $(if $(CHROMIUM),,browser)

# ONLY selects tests by name: make check-web ONLY=flame
check-web: $(BUILD)/pdx web-browser
	PDX_BUILD=$(abspath $(BUILD)) SHARED=$(abspath $(SHARED)) \
		node --test-reporter=spec $(if $(ONLY),--test-name-pattern='$(ONLY)') tests/web/all.js

report-picture: $(BUILD)/pdx web-browser
	PDX_BUILD=$(abspath $(BUILD)) node tests/web/screenshot.js docs/report.png
