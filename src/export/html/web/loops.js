// The hottest loops, and how far they are vectorised.
import { leftOut } from "./charts.js";
import { baseName, instructionAt, report, rowsOf, suggested } from "./data.js";
import { card, lead, targetOf, targetOfName } from "./dom.js";
import { sortableTable } from "./table.js";

/** @typedef {import("./data.js").Row} Row */

/** @type {import("./data.js").Column[]} */
const LOOP_COLUMNS = [
	{ name: "share", type: "share" }, { name: "self_share", heading: "without inner loops", type: "share" },
	{ name: "symbol", type: "text" }, { name: "place", type: "text" }, { name: "depth", type: "id" },
	{ name: "arithmetic", type: "text" }, { name: "trips", type: "real" },
];

/** @param {Row} loop */
function arithmeticOf({ simd, width, element: type }) {
	return [simd, simd === "packed" && width, type].filter((word) => word && word !== "none").join(" ");
}

/**
 * A loop leads to its header, among the instructions of its function.
 * @param {Row} loop
 * @param {string} name
 */
function loopTarget({ address, dso, symbol }, name) {
	if (name !== "symbol" && name !== "place") return null;
	const code = instructionAt(address, dso);
	if (name === "symbol") return code ? targetOf(code, "function") : targetOfName(symbol);
	return code ? targetOf(code, "function", { address, all: 1 }) : null;
}

/**
 * @param {string} title
 * @param {import("./data.js").PackedTable} table
 * @param {import("./table.js").TableOptions} options
 */
export function loopsCard(title, table, options = {}) {
	const rows = rowsOf(table).map((loop) => ({ ...loop, arithmetic: arithmeticOf(loop),
		place: typeof loop.line === "number" ? `${baseName(loop.file)}:${loop.line}` : loop.address }));
	return card(title, "", sortableTable(LOOP_COLUMNS, rows, { ...options, target: loopTarget }),
		leftOut(table, suggested("loops")));
}

export function loopsView() {
	return [lead("Loops", "Each without its callees. Trips are its iterations for each entry."),
		report.loops && loopsCard("Hot loops", report.loops)];
}
