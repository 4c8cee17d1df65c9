# The HTML report: linters and a type checker for its sources, and tests in a browser.

WEB_TOOLS := tests/web/node_modules

.PHONY: lint-web check-web

$(WEB_TOOLS)/.package-lock.json: tests/web/package-lock.json
	@command -v npm >/dev/null || packaging/install-packages node
	cd tests/web && npm ci --ignore-scripts --no-audit --no-fund

lint-web: $(WEB_TOOLS)/.package-lock.json
	$(WEB_TOOLS)/.bin/eslint --config tests/web/eslint.config.js --max-warnings 0 \
		src/report/web/* tests/web/*.js
	$(WEB_TOOLS)/.bin/tsc --project tests/web

# CHROMIUM names the browser, if it is not the chromium on PATH.
check-web: $(BUILD)/pdx $(WEB_TOOLS)/.package-lock.json
	@command -v "$${CHROMIUM:-chromium}" >/dev/null || packaging/install-packages browser
	PDX_BUILD=$(abspath $(BUILD)) SHARED=$(abspath $(SHARED)) node --test tests/web/report.test.js
