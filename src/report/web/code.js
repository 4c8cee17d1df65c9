// From a kind of instruction to the functions that use it, and on to their code.
import { leftOut } from "./charts.js";
import { KINDS, UNKNOWN, baseName, counted, percent, profileRows, report } from "./data.js";
import { rowsOf, sumOf } from "./data.js";
import { addressOf, card, element, lead, targetOf } from "./dom.js";
import { costColumns, sortableTable } from "./table.js";

/** @typedef {import("./data.js").Row} Row */

/**
 * @param {Row} row
 * @param {Row} wanted
 */
function hasValues(row, wanted) {
	return Object.entries(wanted).every(([name, value]) => String(row[name]) === String(value));
}

/**
 * The exact total of one kind of instruction, from the overview.
 * @param {string} kind
 * @param {Row} wanted
 */
function totalOfKind(kind, wanted) {
	const section = report.sections.find(({ table }) => table.columns[0]?.name === kind);
	return section && rowsOf(section.table).find((row) => hasValues(row, wanted));
}

/**
 * @param {Row[]} rows
 * @param {Row | undefined} whole
 * @param {string} command
 */
function shortfall(rows, whole, command) {
	const missing = Number(whole?.count ?? 0) - sumOf(rows, "count");
	return (missing > 0 || !rows.length) && element("p", { class: "more" },
		`This file leaves out rows${missing > 0 ? ` with ${counted(missing)}` : ""}. `,
		"See them with ", element("code", {}, command), ".");
}

/** @param {Row} query */
export function functionsView(query) {
	const kind = KINDS.find((name) => name in query);
	const columns = costColumns("symbol", "dso");
	if (!kind) {
		const table = report.profile?.tables.functions;
		return [card("Functions", "", sortableTable(columns, profileRows("functions")),
			table && leftOut(table, "pdx mix --by symbol,dso"))];
	}
	const wanted = { [kind]: query[kind] };
	const rows = profileRows(kind).filter((row) => hasValues(row, wanted));
	const whole = totalOfKind(kind, wanted);
	const target = (/** @type {Row} */ row, /** @type {string} */ name) =>
		targetOf(row, name, wanted);
	return [
		lead(`Functions that use ${query[kind]}`,
			whole && `${counted(Number(whole.count))}, ${percent(Number(whole.share))} of all. `,
			element("a", { href: addressOf("functions") }, "All functions")),
		card("Functions", "", sortableTable(columns, rows, { target }),
			shortfall(rows, whole, `pdx mix --by ${kind},symbol,dso`)),
	];
}

/**
 * @param {Row[]} instructions
 * @param {(row: Row) => boolean} isMarked
 */
function linesOf(instructions, isMarked) {
	/** @type {Map<string, Row>} */
	const lines = new Map();
	for (const row of instructions.filter(({ file }) => file !== UNKNOWN)) {
		const { file, line, source } = row;
		const sum = lines.get(`${line} ${file}`) ?? { file, line, source, count: 0, share: 0 };
		sum.count = sumOf([sum, row], "count");
		sum.share = sumOf([sum, row], "share");
		if (isMarked(row)) sum.marked = 1;
		lines.set(`${line} ${file}`, sum);
	}
	return [...lines.values()].sort((a, b) => Number(a.line) - Number(b.line));
}

/**
 * @param {Row} place A function.
 * @param {Row} marks
 * @param {boolean} all Whether the rows that are not marked are shown.
 */
function markSwitch(place, marks, all) {
	const what = "line" in marks ? `${baseName(marks.file)}:${marks.line}` : Object.values(marks)[0];
	const href = addressOf("code", { ...place, ...marks, ...!all && { all: 1 } });
	return element("span", {}, all ? ` Marked: ${what}. ` : ` Showing only ${what}. `,
		element("a", { href }, all ? "Show only that" : "Show the whole function"));
}

/** @param {Row} query A function, and perhaps a kind of instruction or a line to pick out. */
export function codeView({ symbol = UNKNOWN, dso = UNKNOWN, all, ...marks }) {
	const place = { symbol, dso };
	const marking = Object.keys(marks).length > 0;
	const narrowed = marking && !all;
	const isMarked = (/** @type {Row} */ row) => marking && hasValues(row, marks);
	const whole = profileRows("functions").find((row) => hasValues(row, place));
	const held = profileRows("code").filter((row) => hasValues(row, place));
	const rows = narrowed ? held.filter(isMarked) : held;
	const lines = linesOf(rows, isMarked);
	const gap = () => shortfall(held, whole, "pdx annotate");
	const notes = report.profile?.sourceNotes ?? [];
	/** @type {(row: Row, name: string) => string | null} */
	const target = (row, name) => name === "line" && row.file !== UNKNOWN
		? addressOf("code", { ...place, file: row.file, line: row.line })
		: targetOf(row, name);
	return [
		lead(String(symbol), `In ${dso}`,
			whole ? `: ${counted(Number(whole.count))}, ${percent(Number(whole.share))} of all.` : ".",
			marking && markSwitch(place, marks, !narrowed)),
		lines.length > 0 && card("Source lines", "",
			sortableTable(costColumns("file", "line", "source"), lines,
				{ order: "file", page: 100, target, marked: (row) => !narrowed && "marked" in row }),
			gap(), ...notes.map((note) => element("p", { class: "more statement" }, `${note}.`))),
		card("Instructions", "",
			sortableTable(costColumns("address", "insn", "isa", "file", "line"), rows,
				{ order: "address", page: 200, target, marked: (row) => !narrowed && isMarked(row) }),
			gap()),
	];
}

/**
 * A hot line leads to the function in which it costs most.
 * @param {Row} row
 * @param {string} name
 */
export function lineTarget({ file, line }, name) {
	if (name !== "line" || file === UNKNOWN) return null;
	const [hottest] = profileRows("code").filter((row) => row.line === line && row.file === file)
		.sort((a, b) => Number(b.share) - Number(a.share));
	return hottest ? targetOf(hottest, "symbol", { file, line }) : null;
}
