// A function's callers and callees, and its slowest calls.
import { grouped, percent } from "../../../output/web/text.js";
import { UNKNOWN, counted, duration, functionsCalled, neighbours, report, suggested } from "./data.js";
import { LONGEST_TITLE, card, commandNode, element, nameLead, nameNode, namedTarget, targetOfName } from "./dom.js";
import { costColumns, sortableTable } from "./table.js";

/**
 * @typedef {import("./data.js").Cell} Cell
 * @typedef {import("./data.js").Column} Column
 * @typedef {import("./data.js").Row} Row
 */

const LONGEST_IN_HALF = 44; // of the names in two cards side by side

/** @type {Column[]} */
const CALL_COLUMNS = [{ name: "calls", type: "count" }, { name: "tail_calls", heading: "tail calls", type: "count" }];

/** @type {Column[]} */
const SLOWEST_COLUMNS = [{ name: "duration", heading: "elapsed", type: "time" },
	{ name: "off_cpu", heading: "off CPU", type: "time" }, { name: "command", heading: "listed by", type: "text" }];

/**
 * @param {string} title
 * @param {"" | "half"} width
 * @param {Row[]} rows
 */
function neighbourCard(title, width, rows) {
	const [share, count, symbol] = costColumns("symbol");
	return card(title, width, rows.length
		? sortableTable([share, count, ...CALL_COLUMNS, symbol], rows, { page: 8, target: namedTarget })
		: element("p", { class: "dim" }, "None was seen."),
	rows.some((row) => row.tail_calls || row.calls === 0) && element("p", { class: "more" },
		"A tail call takes its caller's place, so its cost lies with the caller's caller."));
}

/**
 * @param {Cell} symbol
 * @param {NonNullable<typeof report.timed>} timed
 */
function slowestCard(symbol, { symbol: only, durations: { calls, cut, median, p99, resolution }, slowest }) {
	if (symbol !== only) {
		return card("The slowest calls", "", element("p", { class: "dim" }, "This file times only the calls of ",
			nameNode(only, LONGEST_TITLE, targetOfName(only)), ". Time those of this function with",
			commandNode(suggested("calls", symbol))));
	}
	return card("The slowest calls", "",
		element("p", { class: "dim" }, `Of ${counted(calls, "outermost call")}`,
			cut > 0 && `, without ${grouped(cut)} cut short`,
			calls > 0 && `. The median is ${duration(median)}, and the 99th percentile ${duration(p99)}`,
			`. Timing packets are ${duration(resolution)} apart on average.`),
		calls > 0 && sortableTable(SLOWEST_COLUMNS, slowest, { order: "duration" }));
}

/**
 * @param {Cell} symbol Stacks do not tell its namesakes apart.
 * @param {Cell} name Which a function without a symbol has too, if its start is known.
 */
export function callCards(symbol, name = symbol) {
	const nameless = symbol === UNKNOWN;
	if (!report.calls || nameless && !/\+0x[\da-f]+$/.test(String(name))) return [];
	const [[whole], callers, callees] = ["function", "caller", "callee"].map((role) => neighbours(symbol, role));
	if (!whole) {
		return [card("With its callees", "", element("p", { class: "dim" },
			"This file leaves out its callers and callees. See them with",
			commandNode(suggested("calls", nameless ? name : symbol))))];
	}
	const width = [...callers, ...callees].some((row) => String(row.symbol).length > LONGEST_IN_HALF) ? "" : "half";
	const namesakes = functionsCalled(symbol).length;
	return [
		card("With its callees", "", element("p", {},
			`${counted(Number(whole.count))}, ${percent(Number(whole.share))} of all`,
			whole.calls !== null && `, in ${counted(Number(whole.calls), "call")}`,
			namesakes > 1 ? `. That is of the ${namesakes} functions of this name.` : ".")),
		neighbourCard("Callers", width, callers), neighbourCard("Callees", width, callees),
		report.timed && slowestCard(symbol, report.timed),
	];
}

/** @param {Row} query A function in which nothing was counted. */
export function callsView({ symbol = UNKNOWN }) {
	return [nameLead(String(symbol), "This file holds no code of its own."), ...callCards(symbol)];
}
