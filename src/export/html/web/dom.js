// Building the page. Names only ever become text nodes or attribute values, never markup.
import { keyListener } from "../../../output/web/frames.js";
import { shortName } from "../../../output/web/text.js";
import { KINDS, UNKNOWN, functionsCalled, neighbours, report } from "./data.js";

/** @typedef {Node | string | null | undefined | false} Child */

/** The number of --series colours in style.css. */
export const SERIES = 7;

export const LONGEST_TITLE = 80;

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
 * @param {string} value
 * @param {(words: string) => void} search
 */
export function searchBox(label, value, search) {
	const node = element("input", { type: "search", placeholder: label, "aria-label": label, value });
	node.addEventListener("input", () => search(node.value));
	// Leaving the box makes the keys of its card and of the page work again.
	node.addEventListener("keydown", ({ key }) => key === "Enter" && node.closest("section")?.focus());
	return node;
}

/**
 * @param {string} title
 * @param {"" | "half" | "third"} width
 * @param {Child[]} children
 */
export function card(title, width, ...children) {
	const heading = element("h2", {}, title);
	return element("section", { class: `card ${width}`, "aria-label": title, tabindex: "-1" }, heading, ...children);
}

/**
 * @param {string} title
 * @param {Child[]} text
 */
export function lead(title, ...text) {
	const below = element("p", { class: "dim" }, ...text);
	return element("div", { class: "lead" }, element("h1", {}, title), below);
}

/**
 * @param {string} name Of a function.
 * @param {Child[]} text
 */
export function nameLead(name, ...text) {
	const short = shortName(name, LONGEST_TITLE);
	return lead(short, short !== name && element("code", { class: "whole" }, name), ...text);
}

/**
 * Links of which one is the current view.
 * @param {[label: string, href: string][]} links
 * @param {string} chosen A label.
 */
export function choices(links, chosen) {
	return links.length > 1 && element("span", { class: "choices" }, ...links.map(([label, href]) =>
		element("a", { href, ...label === chosen && { "aria-current": "true" } }, label)));
}

/** @param {string} text It gets lines of its own, so that it is easy to copy. */
export function commandNode(text) {
	return element("code", { class: "command" }, text);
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
 * Where a function's bare name leads: to its code, to the list of those that share it, or to its calls.
 * @param {import("./data.js").Cell} name
 */
export function targetOfName(name) {
	const namesakes = name === UNKNOWN ? [] : functionsCalled(name);
	if (namesakes.length > 1) return addressOf("functions", { name });
	if (namesakes.length) return targetOf(namesakes[0], "function");
	return neighbours(name, "function").length ? addressOf("calls", { symbol: name }) : null;
}

/**
 * For a table whose functions lack the parameters by which their code is found.
 * @param {import("./data.js").Row} row
 * @param {string} column
 */
export function namedTarget(row, column) {
	return column === "function" || column === "symbol" ? targetOfName(row[column]) : null;
}

/**
 * A name that was shortened takes the focus, and main.js then shows all of it.
 * @param {string} name
 * @param {number} most Characters.
 * @param {string | null} href
 * @param {string} [distinction] From the names that look the same.
 */
export function nameNode(name, most, href, distinction) {
	const short = shortName(name, most);
	return element(href ? "a" : "span",
		{ ...href && { href }, ...short !== name && { "data-whole": name, tabindex: "0" } }, short,
		distinction && element("span", { class: "dim" }, ` for ${distinction}`));
}

/**
 * Runs the action for a key that is pressed alone.
 * @param {HTMLElement} node
 * @param {Record<string, () => void>} actions
 */
export function onKeys(node, actions) {
	node.addEventListener("keydown", keyListener(actions));
}
