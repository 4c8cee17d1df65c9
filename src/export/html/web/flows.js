// Bytes passed from writers, on the left, to readers, as bands whose widths are to scale.
import { clippedName } from "../../../output/web/text.js";
import { counted, rowsOf, sumOf } from "./data.js";
import { colourOf, commandNode, element, shape } from "./dom.js";

/** @typedef {import("./data.js").Row} Row */

const MOST_FLOWS = 16;
const LONGEST_LABEL = 28;
const FLOWS = { width: 1000, label: 230, post: 6, bands: 180, gap: 16 };

/**
 * Stacks the writers or the readers, and finds where each band meets them.
 * @param {Row[]} flows
 * @param {"writer" | "reader"} side
 * @param {number} scale Height for each byte.
 */
function stackEnds(flows, side, scale) {
	/** @type {Map<Row, number>} */
	const middles = new Map();
	let bottom = 0;
	const posts = [...new Set(flows.map((flow) => String(flow[side])))].map((name) => {
		const top = bottom += FLOWS.gap;
		for (const flow of flows.filter((row) => row[side] === name)) {
			middles.set(flow, bottom + scale * Number(flow.bytes) / 2);
			bottom += scale * Number(flow.bytes);
		}
		return { name, top, height: bottom - top };
	});
	return { posts, middles, bottom };
}

/**
 * @param {{name: string, top: number, height: number}} post
 * @param {number} x Where the bands end.
 * @param {-1 | 1} outwards
 */
function postShape({ name, top, height }, x, outwards) {
	return shape("g", {}, shape("title", {}, name),
		shape("rect", { x: outwards < 0 ? x - FLOWS.post : x, y: top, width: FLOWS.post,
			height: Math.max(1, height) }),
		shape("text", { x: x + 2 * FLOWS.post * outwards, y: top + height / 2,
			"text-anchor": outwards < 0 ? "end" : "start" }, clippedName(name, LONGEST_LABEL)));
}

/** @type {Record<string, string>} */
const GROUPINGS = {
	function_flows: "Grouped by function, over all threads",
	thread_flows: "Grouped by thread, over all functions",
};

/** @param {import("./data.js").Section} section Its largest rows come first. */
export function flowChart({ name: grouping, command, table }) {
	const rows = rowsOf(table);
	const flows = rows.slice(0, MOST_FLOWS).filter(({ bytes }) => bytes);
	if (!flows.length) return null;
	const scale = FLOWS.bands / sumOf(flows, "bytes");
	const [writers, readers] = [stackEnds(flows, "writer", scale), stackEnds(flows, "reader", scale)];
	const [left, middle, right] = [FLOWS.label, FLOWS.width / 2, FLOWS.width - FLOWS.label];
	const height = Math.max(writers.bottom, readers.bottom) + FLOWS.gap;
	const bands = flows.map((flow) => {
		const [from, to] = [writers.middles.get(flow), readers.middles.get(flow)];
		const colour = colourOf(writers.posts.findIndex(({ name }) => name === flow.writer));
		return shape("path", {
			d: `M${left} ${from}C${middle} ${from} ${middle} ${to} ${right} ${to}`,
			style: `stroke: ${colour}; stroke-width: ${Math.max(1, scale * Number(flow.bytes))}`,
		}, shape("title", {}, `${flow.writer} → ${flow.reader}: ${counted(Number(flow.bytes), "byte")}`));
	});
	return element("div", {},
		element("p", { class: "dim" }, `${GROUPINGS[grouping]}, as by`, commandNode(command ?? ""),
			"Writers are on the left, and readers on the right.",
			rows.length > flows.length && ` The chart has the ${flows.length} largest flows.`),
		shape("svg", { class: "flows", viewBox: `0 0 ${FLOWS.width} ${height}` }, ...bands,
			...writers.posts.map((post) => postShape(post, left, -1)),
			...readers.posts.map((post) => postShape(post, right, 1))));
}
