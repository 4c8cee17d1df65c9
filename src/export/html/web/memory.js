// What the reader did in each entry of the browser's history, so that Back and Reload return to it.

/** @typedef {{scroll: number, parts: object[]}} Visit */

/**
 * A browser may refuse storage to a file, and the page then only forgets sooner.
 * @param {string} name
 * @param {string} [value] To store.
 */
export function stored(name, value) {
	try {
		if (value !== undefined) sessionStorage.setItem(`pdx ${name}`, value);
		return sessionStorage.getItem(`pdx ${name}`);
	} catch {
		return null;
	}
}

/** Another report at the same address has other rows and frames. */
const VISITS = `${location.pathname} ${document.getElementById("data")?.textContent?.length}`;

/** @type {Record<string, Visit>} */
const visits = JSON.parse(stored(VISITS) ?? "{}");

/** @type {Visit} */
let visit = { scroll: 0, parts: [] };
let partsBuilt = 0;

/**
 * The state of the next part of the view, which changes it in place.
 * @template {object} State
 * @param {State} initial
 * @returns {State}
 */
export function remembered(initial) {
	return /** @type {State} */ (visit.parts[partsBuilt++] ??= initial);
}

/**
 * @template {HTMLElement} Scrolled
 * @param {Scrolled} node
 */
export function keepingScroll(node) {
	const state = remembered({ top: 0 });
	node.addEventListener("scroll", () => {
		if (node.isConnected) state.top = node.scrollTop;
	});
	queueMicrotask(() => node.scrollTo(0, state.top));
	return node;
}

/** @param {() => void} show Builds the view of the history's current entry. */
export function revisit(show) {
	visit.scroll = scrollY;
	if (!history.state) history.replaceState(String(Math.random()), "");
	visit = visits[history.state] ??= { scroll: 0, parts: [] };
	partsBuilt = 0;
	show();
	scrollTo(0, visit.scroll);
}

history.scrollRestoration = "manual";
addEventListener("pagehide", () => {
	visit.scroll = scrollY;
	stored(VISITS, JSON.stringify(visits));
});
