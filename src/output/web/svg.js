// Brings the picture of ../flame_svg.c to life. Its frames are the only data.
import { FlameGraph, keyListener } from "./frames.js";
import { clippedName, shortName } from "./text.js";

// As in flame_svg.c.
const [MARGIN, ROW, LABEL_INSET, LEAST_LABEL, CHARACTER_WIDTH] = [10, 18, 3, 3, 7.25];

const STYLE = `
	:root { background: #fdfcf8 }
	g { cursor: pointer }
	.above rect { fill: #e8e6df }
	.found rect { fill: #c79bff }
	.hides rect { filter: drop-shadow(0 2px 0 #7a2ee6) }
	.current rect { stroke: #000 }
	.panel { padding: 8px ${MARGIN}px 4px; background: #fdfcf8; font: 13px/1.4 sans-serif }
	.panel p { margin: 0 0 4px; overflow-wrap: anywhere }
	.panel b { margin-right: 8px; font-size: 16px }
	.panel input, .panel button { margin-right: 6px; font: inherit }
	.panel .status { height: 2.8em; overflow-y: auto }`;

const picture = document.documentElement;
const groups = [...picture.querySelectorAll("g")];
const headings = [...picture.querySelectorAll(":scope > text")];

/** @type {(tag: string, attributes: Record<string, string>, ...children: (Node | string)[]) => HTMLElement} */
function html(tag, attributes, ...children) {
	const node = document.createElementNS("http://www.w3.org/1999/xhtml", tag);
	setAttributes(node, attributes).append(...children);
	return node;
}

/** @type {(node: Element, attributes: Record<string, string | number>) => Element} */
function setAttributes(node, attributes) {
	for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
	return node;
}

const svg = (/** @type {string} */ tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
const titleOf = (/** @type {number} */ index) => groups[index].firstElementChild?.textContent ?? "";

/** @type {(label: string, act: () => void) => HTMLElement} */
function control(label, act) {
	const node = html("button", {}, label);
	node.addEventListener("click", act);
	return node;
}

const field = /** @type {HTMLInputElement} */ (
	html("input", { type: "search", placeholder: "Search frames", "aria-label": "Search frames" }));
const tally = html("span", { class: "matches", role: "status" });
const readout = html("p", { class: "status", role: "status" });
const panel = html("div", { class: "panel" },
	html("p", {}, html("b", {}, headings[0].textContent ?? ""), headings[1].textContent ?? ""),
	html("p", {}, field, control("Next match", () => graph.nextMatch()),
		control("Reset zoom", () => graph.zoom(graph.root)), tally),
	readout);
const holder = svg("foreignObject");
const layer = svg("svg");

/** @type {(box: import("./frames.js").Box, room: number) => Element} */
function place({ frame, left, width, above }, room) {
	const group = groups[frame.index];
	const [, rect, label = group.appendChild(svg("text"))] = group.children;
	const [x, y] = [MARGIN + left * room, frame.depth * ROW];
	const most = Math.floor((width * room - 2 * LABEL_INSET) / CHARACTER_WIDTH);
	setAttributes(rect, { x, y, width: width * room });
	setAttributes(label, { x: x + LABEL_INSET, y: y + ROW - 5.5 }).textContent =
		most < LEAST_LABEL ? "" : clippedName(frame.name, most);
	return setAttributes(group, { class: above ? "above" : "" });
}

let rows = 0;

/** The panel stays at the top of the window, and the frames start below it. */
function arrange() {
	setAttributes(holder, { y: scrollY, height: panel.offsetHeight });
	setAttributes(layer, { y: panel.offsetHeight, height: rows * ROW + MARGIN });
	setAttributes(picture, { height: panel.offsetHeight + rows * ROW + MARGIN });
}

const graph = new FlameGraph(groups.map((group, index) => {
	const [depth, start, total] = String(group.dataset.frame).split(" ").map(Number);
	return { name: titleOf(index).replace(/ \([^(]*\)$/, ""), depth, start, total, self: 0 };
}), picture.hasAttribute("data-partial"), {
	draw(boxes) {
		const room = picture.getBoundingClientRect().width - 2 * MARGIN;
		const nodes = boxes.map((box) => place(box, room));
		rows = 1 + boxes.reduce((deepest, { frame }) => Math.max(deepest, frame.depth), 0);
		layer.replaceChildren();
		for (const node of nodes) layer.append(node);
		return nodes;
	},
	describe({ index, name }) {
		const short = shortName(name, 80);
		readout.replaceChildren(html("strong", {}, short), titleOf(index).slice(name.length),
			short === name ? "" : ` ${name}`);
	},
	tell(text) {
		tally.textContent = text;
		arrange();
	},
	reveal(node) {
		const { top, bottom } = node.getBoundingClientRect();
		scrollBy(0, Math.min(0, top - panel.offsetHeight) + Math.max(0, bottom + ROW - innerHeight));
	},
});

for (const node of [...headings, ...groups]) node.remove();
groups.forEach((group, index) => {
	group.addEventListener("click", () => graph.zoom(graph.frames[index]));
	group.addEventListener("mousemove", () => graph.painter.describe(graph.frames[index]));
});
field.addEventListener("input", () => graph.search(field.value));
field.addEventListener("keydown", ({ key }) => {
	if (key === "Enter") field.blur();
});
addEventListener("keydown", keyListener({ ...graph.keys, "/": () => field.focus() }));
addEventListener("resize", () => graph.draw());
addEventListener("scroll", arrange);
setAttributes(holder, { width: "100%" }).append(panel);
setAttributes(picture, { width: "100%" }).removeAttribute("viewBox");
picture.querySelector("style")?.append(STYLE);
picture.append(layer, holder);
graph.draw();
// A scroll bar may have come or gone.
graph.draw();
