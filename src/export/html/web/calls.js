// A function's callers and callees.
import { grouped, percent } from "../../../output/web/text.js";
import { UNKNOWN, counted, duration, functionsCalled, neighbours, report, shellWord } from "./data.js";
import { card, element, nameLead, namedTarget } from "./dom.js";
import { costColumns, sortableTable } from "./table.js";

/** @typedef {import("./data.js").Row} Row */

/**
 * @param {string} title
 * @param {Row[]} rows
 */
function neighbourCard(title, rows) {
	return card(title, "half", rows.length
		? sortableTable(costColumns("symbol"), rows, { page: 8, target: namedTarget })
		: element("p", { class: "dim" }, "None was seen."));
}

/** @param {NonNullable<typeof report.timed>} timed */
function slowestCard({ durations: { calls, cut, median, p99, resolution }, slowest }) {
	/** @type {import("./data.js").Column[]} */
	const columns = [{ name: "duration", heading: "elapsed", type: "time" },
		{ name: "off_cpu", heading: "off CPU", type: "time" }, { name: "command", heading: "listed by", type: "text" }];
	return card("The slowest calls", "",
		element("p", { class: "dim" }, `Of ${counted(calls, "outermost call")}`,
			cut > 0 && `, without ${grouped(cut)} cut short`,
			`. The median is ${duration(median)}, and the 99th percentile ${duration(p99)}.`,
			` Timing packets are ${duration(resolution)} apart on average.`),
		sortableTable(columns, slowest, { order: "duration" }));
}

/** @param {import("./data.js").Cell} symbol Stacks do not tell its namesakes apart. */
export function callCards(symbol) {
	if (!report.calls || symbol === UNKNOWN) return [];
	const command = element("code", {}, `pdx calls ${shellWord(symbol)}`);
	const [[whole], callers, callees] = ["function", "caller", "callee"].map((role) => neighbours(symbol, role));
	if (!whole) {
		return [card("With its callees", "", element("p", { class: "dim" },
			"This file leaves out its callers and callees. See them with ", command, "."))];
	}
	const namesakes = functionsCalled(symbol).length;
	return [
		card("With its callees", "", element("p", {},
			`${counted(Number(whole.count))}, ${percent(Number(whole.share))} of all`,
			namesakes > 1 ? `, in the ${namesakes} functions of this name.` : "."),
		report.profile?.unit === "instruction" && element("details", {},
			element("summary", {}, "The command that counts and times its calls"), command)),
		neighbourCard("Callers", callers), neighbourCard("Callees", callees),
		report.timed?.symbol === symbol && slowestCard(report.timed),
	];
}

/** @param {Row} query A function in which nothing was counted. */
export function callsView({ symbol = UNKNOWN }) {
	return [nameLead(String(symbol), "This file holds no code of its own."), ...callCards(symbol)];
}
