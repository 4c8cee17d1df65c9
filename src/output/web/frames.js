// Zoom, search and keys of a flame graph. The SVG and the HTML report each draw it their own way.
import { grouped, percent, withoutTemplateArguments } from "./text.js";

/**
 * A frame covers [start, start + total) of the whole count. The root has the depth 0.
 * @typedef {{name: string, depth: number, start: number, total: number, self: number}} Extent
 * @typedef {Extent & {index: number, caller: Frame | null, callees: Frame[]}} Frame
 *
 * @typedef {object} Box
 * @property {Frame} frame
 * @property {number} left A fraction of the graph's width, as is the next.
 * @property {number} width
 * @property {boolean} above It is a caller of the frame that fills the graph.
 *
 * @typedef {object} Painter
 * @property {(boxes: Box[]) => Element[]} draw Returns the element of each.
 * @property {(frame: Frame) => void} describe
 * @property {(text: string) => void} tell What a search found.
 * @property {(node: Element) => void} reveal
 *
 * @typedef {{zoomed: number, current: number, words: string}} Viewpoint Frames go by their index.
 */

const NARROWEST_FRAME = 0.001;

/**
 * The action for a key that is pressed alone, and not in a text box. Letters are of either case.
 * @param {Record<string, () => void>} actions
 * @returns {(event: KeyboardEvent) => void}
 */
export function keyListener(actions) {
	return (event) => {
		const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
		if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, key)) return;
		if (event.target instanceof HTMLInputElement) return;
		if (event.target instanceof HTMLButtonElement && key === "Enter") return;
		event.preventDefault();
		actions[key]();
	};
}

export class FlameGraph {
	/**
	 * @param {Extent[]} extents The root first, and each before its callees.
	 * @param {boolean} partial Narrow frames were left out.
	 * @param {Painter} painter
	 * @param {Viewpoint} viewpoint Is kept up to date.
	 */
	constructor(extents, partial, painter, viewpoint = { zoomed: 0, current: 0, words: "" }) {
		/** @type {Frame[]} */
		const path = [];
		this.frames = extents.map((extent, index) => {
			/** @type {Frame} */
			const frame = { ...extent, index, caller: path[extent.depth - 1] ?? null, callees: [] };
			frame.caller?.callees.push(frame);
			return path[frame.depth] = frame;
		});
		this.root = this.frames[0];
		this.partial = partial;
		this.painter = painter;
		this.viewpoint = viewpoint;
		/** @type {Map<Frame, Element>} */
		this.nodes = new Map();
		/** @type {Set<Frame>} */
		this.found = new Set();
		this.keys = {
			ArrowUp: () => this.select(this.current.caller),
			ArrowDown: () => this.select([...this.current.callees].sort((a, b) => b.total - a.total)[0]),
			ArrowLeft: () => this.step(-1),
			ArrowRight: () => this.step(1),
			Enter: () => this.zoom(this.current),
			Escape: () => this.zoom(this.root),
			n: () => this.nextMatch(),
		};
	}

	get zoomed() {
		return this.frames[this.viewpoint.zoomed];
	}

	get current() {
		return this.frames[this.viewpoint.current];
	}

	/** The frames that are wide enough to see. */
	boxes() {
		const { zoomed } = this;
		/** @type {Box[]} */
		const boxes = [];
		for (let frame = zoomed.caller; frame; frame = frame.caller) {
			boxes.push({ frame, left: 0, width: 1, above: true });
		}
		const frames = [zoomed];
		for (const frame of frames) {
			const whole = zoomed.total || 1;
			boxes.push({ frame, left: (frame.start - zoomed.start) / whole, width: frame.total / whole,
				above: !frame.caller });
			frames.push(...frame.callees.filter(({ total }) => total >= zoomed.total * NARROWEST_FRAME));
		}
		return boxes;
	}

	draw() {
		const boxes = this.boxes();
		this.nodes = new Map(this.painter.draw(boxes).map((node, i) => [boxes[i].frame, node]));
		this.nodes.get(this.current)?.classList.add("current");
		this.painter.describe(this.current);
		this.search(this.viewpoint.words);
	}

	/** @param {Frame} frame */
	zoom(frame) {
		this.viewpoint.zoomed = this.viewpoint.current = frame.index;
		this.draw();
		this.select(frame);
	}

	/** @param {Frame | null | undefined} frame */
	select(frame) {
		if (!frame) return;
		const node = this.nodes.get(frame);
		if (!node) {
			this.zoom(frame);
			return;
		}
		this.nodes.get(this.current)?.classList.remove("current");
		node.classList.add("current");
		this.viewpoint.current = frame.index;
		this.painter.describe(frame);
		this.painter.reveal(node);
	}

	/** @param {number} direction */
	step(direction) {
		const row = [...this.nodes.keys()].filter(({ depth }) => depth === this.current.depth);
		this.select(row[row.indexOf(this.current) + direction]);
	}

	/**
	 * The share of a frame that lies in the matching ones, counted once however they nest.
	 * @param {Frame} top
	 * @param {Iterable<Frame>} matches
	 */
	shareFound({ start, total }, matches = this.found) {
		let [sum, end] = [0, start];
		for (const frame of matches) {
			const stop = Math.min(frame.start + frame.total, start + total);
			if (stop <= end || frame.start >= stop) continue;
			sum += stop - Math.max(frame.start, end);
			end = stop;
		}
		return percent(sum / total);
	}

	/** @param {string} words */
	search(words) {
		const wanted = words.trim().toLowerCase();
		const { root, zoomed } = this;
		this.viewpoint.words = words;
		const anywhere = this.frames.filter(({ name, caller }) =>
			wanted && caller && name.toLowerCase().includes(wanted));
		// Half of a C++ program has "alloc" or "string" among its template arguments.
		const plainly = anywhere.filter(({ name }) => withoutTemplateArguments(name).toLowerCase().includes(wanted));
		this.found = new Set(plainly.length ? plainly : anywhere);
		for (const [frame, node] of this.nodes) {
			node.classList.toggle("found", this.found.has(frame));
			node.classList.remove("hides");
		}
		const unseen = [...this.found].filter((frame) => !this.nodes.has(frame));
		for (const frame of unseen) {
			let caller = frame.caller;
			while (caller && !this.nodes.has(caller)) caller = caller.caller;
			if (caller) this.nodes.get(caller)?.classList.add("hides");
		}
		if (!this.found.size) this.painter.tell(wanted && `No match${this.partial ? " in this file" : ""}`);
		else this.painter.tell(`${this.partial ? "At least " : ""}${this.shareFound(root)} of all` +
			(zoomed === root ? "" : `, and ${this.shareFound(zoomed)} of the zoomed frame,`) +
			` in ${grouped(this.found.size)} matching frame${this.found.size === 1 ? "" : "s"}` +
			(unseen.length ? `; ${grouped(unseen.length)} out of view, under the underlined frames` : "") +
			(anywhere.length > this.found.size
				? `; ${this.shareFound(root, anywhere)} of all if template arguments count` : ""));
	}

	/** Goes from the widest match to the narrowest, and zooms if that one could hardly be seen. */
	nextMatch() {
		const matches = [...this.found].sort((a, b) => b.total - a.total);
		const next = matches[(matches.indexOf(this.current) + 1) % matches.length];
		if (!next) return;
		const isPlain = (/** @type {Frame} */ top) => 20 * next.total >= top.total;
		if (!this.nodes.has(next) || !isPlain(this.zoomed)) {
			let top = next;
			while (top.caller && isPlain(top.caller)) top = top.caller;
			this.zoom(top);
		}
		this.select(next);
	}
}
