// From a kind of instruction to the functions that use it, and on to their code.
import { leftOut, stackChart } from "./charts.js";
import { KINDS, UNKNOWN, baseName, counted, percent, profileRows, report } from "./data.js";
import { rowsOf, sumOf } from "./data.js";
import { addressOf, card, element, lead, targetOf } from "./dom.js";
import { costColumns, sortableTable } from "./table.js";

/** @typedef {import("./data.js").Row} Row */

const CODE_ROWS = 200;

/**
 * @param {Row} row
 * @param {Row} wanted
 */
function hasValues(row, wanted) {
	return Object.entries(wanted).every(([name, value]) => String(row[name]) === String(value));
}

/**
 * @param {Row[]} rows
 * @param {string} name Of a column of numbers, whose unknowns go last.
 */
function sortedBy(rows, name) {
	const rank = (/** @type {Row} */ row) => row[name] === UNKNOWN ? Number.MAX_VALUE : Number(row[name]);
	return rows.sort((a, b) => rank(a) - rank(b));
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
 * Says how far the rows fall short of the whole, if they do or may.
 * @param {string} table Of the profile, which the rows come from.
 * @param {Row[]} rows
 * @param {Row | undefined} whole
 * @param {string} command
 */
function shortfall(table, rows, whole, command) {
	const missing = whole && Number(whole.count) - sumOf(rows, "count");
	if (missing === 0 || profileRows(table).length === report.profile?.tables[table].rowCount) return null;
	return element("p", { class: "shortfall" },
		missing ? `This file leaves out small rows with ${counted(missing)}`
			: "This file may leave out small rows",
		" here. See all with ", element("code", {}, command), ".");
}

/** @param {Row} query */
export function functionsView(query) {
	const kind = KINDS.find((name) => name in query);
	const columns = costColumns("function", "dso");
	if (!kind) {
		const table = report.profile?.tables.functions;
		return [lead("Functions", "Each without its callees. Choose one to see its lines and instructions."),
			card("Functions", "", sortableTable(columns, profileRows("functions")),
			table && leftOut(table, "pdx mix --by function,dso"))];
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
		card("Functions", "", shortfall(kind, rows, whole, `pdx mix --by ${kind},function,dso`),
			sortableTable(columns, rows, { target })),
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
	return sortedBy([...lines.values()], "line");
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

/**
 * What a function's ISA extensions come to within it.
 * @param {Row} place
 * @param {number} share The function's.
 */
function extensionsCard(place, share) {
	const rows = profileRows("isa").filter((row) => hasValues(row, place) && row.isa !== UNKNOWN)
		.map((row) => ({ isa: row.isa, share: Number(row.share) / share }))
		.sort((a, b) => b.share - a.share);
	return rows.length > 0 && share > 0 && card("ISA extensions within this function", "",
		stackChart(rows, "isa", ({ isa }) => addressOf("code", { ...place, isa })));
}

/** @param {Row} query A function, and perhaps a kind of instruction or a line to pick out. */
export function codeView({ function: title = UNKNOWN, dso = UNKNOWN, all, ...marks }) {
	const place = { function: title, dso };
	const marking = Object.keys(marks).length > 0;
	const narrowed = marking && !all;
	const isMarked = (/** @type {Row} */ row) => marking && hasValues(row, marks);
	const whole = profileRows("functions").find((row) => hasValues(row, place));
	const held = sortedBy(profileRows("code").filter((row) => hasValues(row, place)), "address");
	const rows = narrowed ? held.filter(isMarked) : held;
	const lines = linesOf(rows, isMarked);
	const kind = KINDS.find((name) => name in marks);
	const part = kind && profileRows(kind).find((row) => hasValues(row, { ...place, ...marks }));
	const complete = sumOf(held, "count") === whole?.count;
	const gap = () => !complete &&
		shortfall("code", rows, narrowed ? part || undefined : whole, "pdx annotate");
	// What does not fit on a page begins with what matters most.
	const order = (/** @type {Row[]} */ list, /** @type {string} */ name) =>
		({ page: CODE_ROWS, order: list.length > CODE_ROWS ? "share" : name });
	const notes = report.profile?.sourceNotes ?? [];
	/** @type {(row: Row, name: string) => string | null} */
	const target = (row, name) => name === "line" && row.file !== UNKNOWN
		? addressOf("code", { ...place, file: row.file, line: row.line })
		: targetOf(row, name);
	return [
		lead(String(title), `In ${dso}`,
			whole ? `: ${counted(Number(whole.count))}, ${percent(Number(whole.share))} of all.` : ".",
			marking && markSwitch(place, marks, !narrowed)),
		whole && !narrowed && extensionsCard(place, Number(whole.share)),
		lines.length > 0 && card("Source lines", "", gap(),
			sortableTable(costColumns("file", "line", "source"), lines,
				{ ...order(lines, "file"), target, marked: (row) => !narrowed && "marked" in row }),
			...notes.map((note) => element("p", { class: "more" }, note))),
		card("Instructions", "", gap(),
			sortableTable(costColumns("address", "insn", "isa", ...lines.length ? ["file", "line"] : []), rows,
				{ ...order(rows, "address"), target, marked: (row) => !narrowed && isMarked(row) })),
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
	return hottest ? targetOf(hottest, "function", { file, line }) : null;
}
