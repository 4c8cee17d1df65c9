// Flame graphs, drawn from the top down, with zoom and search.
import { UNKNOWN, counted, percent, profileRows, rowsOf } from "./data.js";
import { button, card, element, onKeys, searchBox, targetOf } from "./dom.js";

/**
 * A frame covers [start, start + total) of the whole count.
 * @typedef {object} Frame
 * @property {string} name
 * @property {number} depth
 * @property {number} start
 * @property {number} total
 * @property {number} self
 * @property {Frame | null} caller
 * @property {Frame[]} callees
 */

/** @typedef {import("./data.js").Flame & {unit?: string}} Flame */

const FRAME_HEIGHT = 22;
const CUT = "[cut]";
const NARROWEST_FRAME = 0.001;
const NARROWEST_LABEL = 0.02;

/**
 * @param {Flame} flame
 * @returns {Frame}
 */
function treeOf({ frames, total }) {
	/** @type {Frame[]} */
	const path = [{ name: "all", depth: 0, start: 0, total, self: 0, caller: null, callees: [] }];
	const rows = rowsOf(frames).filter((row) => row.total)
		.sort((a, b) => Number(a.start) - Number(b.start) || Number(a.depth) - Number(b.depth));
	for (const row of rows) {
		const caller = path[Number(row.depth)];
		const [start, self] = [Number(row.start), Number(row.self)];
		const frame = { name: String(row.name), depth: caller.depth + 1, start,
			total: Number(row.total), self, caller, callees: [] };
		caller.callees.push(frame);
		path[frame.depth] = frame;
	}
	return path[0];
}

/** @param {string} name One name has one warm colour everywhere. */
function hueOf(name) {
	let hash = 0;
	for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 9973;
	return 12 + hash % 34;
}

class FlameGraph {
	/** @param {Flame} flame */
	constructor(flame) {
		this.root = treeOf(flame);
		this.unit = flame.unit;
		this.missing = flame.frames.rowCount - flame.frames.rows.length;
		this.zoomed = this.root;
		this.current = this.root;
		this.words = "";
		/** @type {Map<Frame, HTMLElement>} */
		this.boxes = new Map();
		this.status = element("p", { class: "status", role: "status" });
		this.matches = element("span", { class: "matches", role: "status" });
		this.node = element("div",
			{ class: "flame", tabindex: "0", role: "application", "aria-label": "Flame graph" });
		this.node.addEventListener("mouseleave", () => this.describe(this.current));
		onKeys(this.node, {
			ArrowUp: () => this.select(this.current.caller),
			ArrowDown: () => this.select([...this.current.callees].sort((a, b) => b.total - a.total)[0]),
			ArrowLeft: () => this.step(-1),
			ArrowRight: () => this.step(1),
			Enter: () => this.zoom(this.current),
			Escape: () => this.zoom(this.root),
			c: () => this.status.querySelector("a")?.click(),
		});
	}

	/** @param {Frame} frame */
	describe({ name, total, self }) {
		const namesakes = profileRows("functions").filter((row) => row.symbol === name);
		const href = namesakes.length === 1 && targetOf(namesakes[0], "symbol");
		const itself = self && self < total ? `, ${counted(self, this.unit)} in itself` : "";
		this.status.replaceChildren(element("strong", {}, percent(total / this.root.total)),
			` ${counted(total, this.unit)}${itself}: `, href ? element("a", { href }, name) : name);
	}

	/** @param {Frame | null | undefined} frame */
	select(frame) {
		if (!frame) return;
		if (!this.boxes.has(frame)) {
			this.zoom(frame);
			return;
		}
		this.boxes.get(this.current)?.classList.remove("current");
		this.boxes.get(frame)?.classList.add("current");
		if (document.activeElement === this.node) {
			this.boxes.get(frame)?.scrollIntoView({ block: "nearest" });
		}
		this.current = frame;
		this.describe(frame);
	}

	/** @param {number} direction */
	step(direction) {
		const row = [...this.boxes.keys()].filter(({ depth }) => depth === this.current.depth);
		this.select(row[row.indexOf(this.current) + direction]);
	}

	/** @param {Frame} frame */
	isFound(frame) {
		return Boolean(this.words && frame.caller) && frame.name.toLowerCase().includes(this.words);
	}

	/**
	 * What lies in frames that were found, counted once however they nest.
	 * @param {Frame} frame
	 * @returns {number}
	 */
	foundIn(frame) {
		if (this.isFound(frame)) return frame.total;
		return frame.callees.reduce((sum, callee) => sum + this.foundIn(callee), 0);
	}

	/** @param {string} words */
	search(words) {
		this.words = words;
		for (const [frame, box] of this.boxes) box.classList.toggle("found", this.isFound(frame));
		const share = this.foundIn(this.root) / this.root.total;
		this.matches.textContent = words &&
			`${this.missing ? "At least " : ""}${percent(share)} in matching frames`;
	}

	/** @param {Frame} frame */
	addBox(frame) {
		const { start, total, depth } = this.zoomed;
		const above = frame.depth < depth || !frame.caller;
		const box = element("div", { class: above ? "frame caller" : "frame" },
			frame.total >= total * NARROWEST_LABEL && frame.name);
		box.classList.toggle("unknown", frame.name === UNKNOWN || frame.name === CUT);
		box.style.top = `${frame.depth * FRAME_HEIGHT}px`;
		box.style.left = above ? "0" : `${100 * (frame.start - start) / total}%`;
		box.style.width = above ? "100%" : `${100 * frame.total / total}%`;
		box.style.setProperty("--hue", String(hueOf(frame.name)));
		box.title = frame.name;
		box.addEventListener("click", () => this.zoom(frame));
		box.addEventListener("mousemove", () => this.describe(frame));
		this.boxes.set(frame, box);
		if (frame.depth < depth) return;
		for (const callee of frame.callees) {
			if (callee.total >= total * NARROWEST_FRAME) this.addBox(callee);
		}
	}

	/** @param {Frame} frame */
	zoom(frame) {
		this.zoomed = frame;
		this.boxes.clear();
		for (let above = frame.caller; above; above = above.caller) this.addBox(above);
		this.addBox(frame);
		const deepest = Math.max(...[...this.boxes.keys()].map(({ depth }) => depth));
		this.node.style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
		this.node.replaceChildren(...this.boxes.values());
		this.search(this.words);
		this.select(frame);
	}
}

/**
 * @param {Flame} flame
 * @param {"short" | "tall"} height Deeper stacks are scrolled.
 */
export function flameCard(flame, height) {
	const graph = new FlameGraph(flame);
	const { missing } = graph;
	const well = element("div", { class: `well ${height}` }, graph.node);
	const reset = button("Reset zoom", () => {
		graph.zoom(graph.root);
		well.scrollTop = 0;
	});
	graph.zoom(graph.root);
	return card(flame.name, "",
		element("p", { class: "dim" }, flame.captions.join(" "),
			missing > 0 && ` This file leaves out ${counted(missing, "narrow frame")}.`),
		element("div", { class: "tools" }, searchBox("Search frames", (words) => graph.search(words)),
			graph.matches, reset),
		graph.status, well,
		element("p", { class: "more" }, "Click a frame to zoom. Arrow keys move, Enter zooms, " +
			"Escape zooms out, and C opens a function's code."));
}
