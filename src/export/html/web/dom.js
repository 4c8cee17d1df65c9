// Building the page. Names only ever become text nodes or attribute values, never markup.
import { KINDS, report } from "./data.js";

/** @typedef {Node | string | null | undefined | false} Child */

/** The number of --series colours in style.css. */
export const SERIES = 7;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes = {}, ...children) {
	const node = document.createElement(tag);
	for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
	for (const child of children) if (child) node.append(child);
	return node;
}

/**
 * An element of SVG.
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function shape(tag, attributes, ...children) {
	const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
	for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
	node.append(...children);
	return node;
}

/**
 * @param {string} label
 * @param {() => void} act
 */
export function button(label, act) {
	const node = element("button", { type: "button" }, label);
	node.addEventListener("click", act);
	return node;
}

/**
 * @param {string} label
 * @param {(words: string) => void} search Gets them in lower case.
 */
export function searchBox(label, search) {
	const node = element("input", { type: "search", placeholder: label, "aria-label": label });
	node.addEventListener("input", () => search(node.value.toLowerCase()));
	// Leaving the box makes the page's keys work again.
	node.addEventListener("keydown", ({ key }) => key === "Enter" && node.blur());
	return node;
}

/**
 * @param {string} title
 * @param {"" | "half" | "third"} width
 * @param {Child[]} children
 */
export function card(title, width, ...children) {
	const heading = element("h2", {}, title);
	return element("section", { class: `card ${width}`, "aria-label": title }, heading, ...children);
}

/**
 * @param {string} title
 * @param {Child[]} text
 */
export function lead(title, ...text) {
	const below = element("p", { class: "dim" }, ...text);
	return element("div", { class: "lead" }, element("h1", {}, title), below);
}

/** @param {number} rank Of a series in a chart. */
export function colourOf(rank) {
	return `var(--series-${rank % SERIES})`;
}

/** @param {number} fraction */
export function bar(fraction) {
	const fill = element("span", { class: "fill" });
	fill.style.width = `${100 * Math.min(1, fraction)}%`;
	return element("span", { class: "track" }, fraction > 0 && fill);
}

/**
 * @param {string} view
 * @param {import("./data.js").Row} values
 */
export function addressOf(view, values = {}) {
	const pairs = Object.entries(values).map(([name, value]) => [name, String(value)]);
	return pairs.length ? `#${view}?${new URLSearchParams(pairs)}` : `#${view}`;
}

/**
 * Where a cell leads: from a kind of instruction to functions, and from a function to its code.
 * @param {import("./data.js").Row} row
 * @param {string} name
 * @param {import("./data.js").Row} marks What to mark in a function's code.
 */
export function targetOf(row, name, marks = {}) {
	if (!report.profile) return null;
	if (KINDS.includes(name)) return addressOf("functions", { [name]: row[name] });
	if ((name !== "function" && name !== "symbol") || !("dso" in row)) return null;
	return addressOf("code", { function: row.function, dso: row.dso, ...marks });
}

/**
 * Runs the action for a key that is pressed alone.
 * @param {HTMLElement} node
 * @param {Record<string, () => void>} actions
 */
export function onKeys(node, actions) {
	node.addEventListener("keydown", (event) => {
		if (event.ctrlKey || event.metaKey || event.altKey) return;
		if (event.target instanceof HTMLInputElement || !Object.hasOwn(actions, event.key)) return;
		event.preventDefault();
		actions[event.key]();
	});
}
