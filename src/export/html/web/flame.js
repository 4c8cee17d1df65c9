// Flame graphs, drawn from the top down.
import { FlameGraph } from "../../../output/web/frames.js";
import { percent, shortName } from "../../../output/web/text.js";
import { UNKNOWN, counted, duration, rowsOf } from "./data.js";
import { button, card, element, onKeys, searchBox, targetOfName } from "./dom.js";
import { keepingScroll, remembered } from "./memory.js";

/** @typedef {import("./data.js").Flame} Flame */
/** @typedef {import("../../../output/web/frames.js").Frame} Frame */

const FRAME_HEIGHT = 22;
const CUT = "[cut]";
const NARROWEST_LABEL = 20; // pixels
const LETTER_WIDTH = 6.5;

/** @param {Flame} flame */
function extentsOf({ frames, total }) {
	const extents = rowsOf(frames).filter((row) => row.total).map((row) => ({ name: String(row.name),
		depth: Number(row.depth) + 1, start: Number(row.start), total: Number(row.total), self: Number(row.self) }));
	return [{ name: "all", depth: 0, start: 0, total, self: 0 },
		...extents.sort((a, b) => a.start - b.start || a.depth - b.depth)];
}

/** @param {string} name One name has one warm colour everywhere. */
function hueOf(name) {
	let hash = 0;
	for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 9973;
	return 12 + hash % 34;
}

/**
 * @param {import("../../../output/web/frames.js").Box} box
 * @param {number} room In pixels.
 */
function frameBox({ frame: { name, depth }, left, width, above }, room) {
	const most = width * room / LETTER_WIDTH - 1;
	const label = width * room < NARROWEST_LABEL ? "" : shortName(name, most);
	const node = element("div", { class: above ? "frame caller" : "frame", title: name },
		label.length > most ? label.replace(/^…/, "") : label);
	node.classList.toggle("unknown", name === UNKNOWN || name === CUT);
	node.style.top = `${depth * FRAME_HEIGHT}px`;
	node.style.left = `${100 * left}%`;
	node.style.width = `${100 * width}%`;
	node.style.setProperty("--hue", String(hueOf(name)));
	return node;
}

/**
 * @param {Frame} frame
 * @param {Flame} flame
 */
function frameSummary({ name, total, self }, flame) {
	const amount = (/** @type {number} */ count) => flame.nanoseconds ? duration(count) : counted(count, flame.unit);
	const [href, short] = [targetOfName(name), shortName(name, 80)];
	return [element("strong", {}, percent(total / flame.total)),
		` ${amount(total)}${self && self < total ? `, ${amount(self)} in itself` : ""}: `,
		href ? element("a", { href }, short) : short,
		short === name ? "" : element("span", { class: "dim" }, ` ${name}`)];
}

/**
 * @param {Flame} flame
 * @param {"short" | "tall"} height Deeper stacks are scrolled.
 */
export function flameCard(flame, height) {
	const missing = flame.frames.rowCount - flame.frames.rows.length;
	const status = element("p", { class: "status", role: "status" });
	const matches = element("span", { class: "matches", role: "status" });
	const node = element("div", { class: "flame", tabindex: "0", role: "application", "aria-label": "Flame graph" });
	const describe = (/** @type {Frame} */ frame) => status.replaceChildren(...frameSummary(frame, flame));
	/** @type {FlameGraph} */
	const graph = new FlameGraph(extentsOf(flame), missing > 0, {
		draw(boxes) {
			const room = node.clientWidth || Math.min(innerWidth, 1400) - 80;
			const nodes = boxes.map((box) => {
				const drawn = frameBox(box, room);
				drawn.addEventListener("click", () => graph.zoom(box.frame));
				drawn.addEventListener("mousemove", () => describe(box.frame));
				return drawn;
			});
			node.style.height = `${(Math.max(...boxes.map(({ frame }) => frame.depth)) + 1) * FRAME_HEIGHT}px`;
			node.replaceChildren(...nodes);
			return nodes;
		},
		describe,
		tell: (text) => matches.replaceChildren(text),
		reveal: (box) => box.scrollIntoView({ block: "nearest" }),
	}, remembered({ zoomed: 0, current: 0, words: "" }));
	node.addEventListener("mouseleave", () => describe(graph.current));
	graph.draw();
	const whole = card(flame.name, "",
		element("p", { class: "dim" }, flame.captions.join(" "),
			missing > 0 && ` This file leaves out ${counted(missing, "narrow frame")}.`),
		element("div", { class: "tools" },
			searchBox("Search frames", graph.viewpoint.words, (words) => graph.search(words)),
			button("Next match", () => graph.nextMatch()), button("Reset zoom", () => graph.zoom(graph.root)), matches),
		status, keepingScroll(element("div", { class: `well ${height}` }, node)),
		element("p", { class: "more" }, "Click a frame to zoom. Arrow keys move, Enter zooms, " +
			"Escape zooms out, N goes to the next match, and C opens a function's code."));
	const anywhere = { n: graph.keys.n, c: () => status.querySelector("a")?.click() };
	onKeys(node, graph.keys);
	onKeys(whole, anywhere);
	return whole;
}
