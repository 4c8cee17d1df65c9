// From a kind of instruction to the functions that use it, and on to their code.
import { percent, shortName } from "../../../output/web/text.js";
import { callCards } from "./calls.js";
import { leftOut, stackChart, tableCard } from "./charts.js";
import { KINDS, UNKNOWN, baseName, counted, functionsCalled, profileRows, report, rowsOf } from "./data.js";
import { hasValues, sectionNamed, suggested, sumOf } from "./data.js";
import { LONGEST_TITLE, addressOf, card, choices, commandNode, element, lead, nameLead } from "./dom.js";
import { namedTarget, targetOf } from "./dom.js";
import { costColumns, sortableTable } from "./table.js";

/** @typedef {import("./data.js").Row} Row */

const CODE_ROWS = 200;
const NAMED_FILES = 3;

/** The sections that rank functions by other metrics. */
const METRICS = {
	timed_functions: "By time or cycles", called_functions: "By calls", ipc: "By instructions per cycle",
	estimated_functions: "By estimated executions",
};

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
	const section = report.sections.find(({ table }) => table.columns[0]?.name === kind &&
		table.columns[1].type !== "text");
	return section && rowsOf(section.table).find((row) => hasValues(row, wanted));
}

/** @type {(keys: string, wanted: Row) => string} */
function mixOf(keys, wanted) {
	const conditions = Object.entries(wanted).flatMap(([key, value]) => ["--where", `${key}=${value}`]);
	return suggested("mix", "--by", keys, ...conditions, "--top", 0);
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
		" here. See all with", commandNode(command));
}

/** @param {import("./data.js").Cell} by The name of a section, if not by the profile's own counts. */
function rankingView(by) {
	const others = Object.entries(METRICS).filter(([name]) => sectionNamed(name));
	const own = `By ${report.profile?.unit}s`;
	const [name = "", label = own] = others.find(([each]) => each === by) ?? [];
	const [section, table] = [sectionNamed(name), report.profile?.tables.functions];
	/** @type {[string, string][]} */
	const links = others.map(([each, text]) => [text, addressOf("functions", { by: each })]);
	return [
		lead("Functions", "Each without its callees. Choose one to see its lines and instructions.",
			choices([[own, addressOf("functions")], ...links], label)),
		section ? tableCard(section, "", { target: namedTarget })
			: card("Functions", "", sortableTable(costColumns("function", "dso"), profileRows("functions")),
				table && leftOut(table, suggested("mix", "--by", "function,dso"))),
	];
}

/** @param {Row} query */
export function functionsView(query) {
	const kind = KINDS.find((name) => name in query);
	const columns = costColumns("function", "dso");
	if ("name" in query) {
		return [lead(`Functions called ${shortName(String(query.name), LONGEST_TITLE)}`, "Choose one to see its code."),
			card("Functions", "", sortableTable(columns, functionsCalled(query.name)))];
	}
	if (!kind) return rankingView(query.by);
	const wanted = { [kind]: query[kind] };
	const rows = profileRows(kind).filter((row) => hasValues(row, wanted));
	const whole = totalOfKind(kind, wanted);
	const target = (/** @type {Row} */ row, /** @type {string} */ name) =>
		targetOf(row, name, wanted);
	return [
		lead(`Functions that use ${query[kind]}${kind === "simd" ? " instructions" : ""}`,
			whole && `${counted(Number(whole.count))}, ${percent(Number(whole.share))} of all. `,
			element("a", { href: addressOf("functions") }, "All functions")),
		card("Functions", "", shortfall(kind, rows, whole, mixOf("function,dso", wanted)),
			sortableTable(columns, rows, { target })),
	];
}

/**
 * @param {Row[]} instructions
 * @param {"" | "outer_"} level Their innermost lines, or those of the function itself.
 * @param {(row: Row) => boolean} isMarked
 */
function linesOf(instructions, level, isMarked) {
	/** @type {Map<string, Row>} */
	const lines = new Map();
	for (const row of instructions) {
		const [file, line, source] = ["file", "line", "source"].map((name) => row[level + name]);
		if (file === UNKNOWN) continue;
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
	const [file, line] = [marks.file ?? marks.outer_file, marks.line ?? marks.outer_line];
	const what = line ? `${baseName(file)}:${line}` : Object.values(marks)[0];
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

/**
 * What does not fit on a page begins with what matters most.
 * @param {Row[]} rows
 * @param {string} name The column to sort by otherwise.
 */
function codeOrder(rows, name) {
	return { page: CODE_ROWS, order: rows.length > CODE_ROWS ? "share" : name };
}

/** @param {Row[]} lines */
export function missingSources(lines) {
	const files = [...new Set(lines.filter(({ line, source }) => source === null && line !== UNKNOWN)
		.map(({ file }) => file))];
	const rest = files.splice(NAMED_FILES);
	return files.length > 0 && element("p", { class: "more" }, `Sources are missing: ${files.join(", ")}`,
		rest.length > 0 && ` and ${rest.length} more`, ". Find them with --source-dir or --source-map.");
}

/**
 * @param {Row[]} lines
 * @param {"" | "outer_"} level
 * @param {Row} place Their function.
 * @param {boolean} marking
 */
function lineTable(lines, level, place, marking) {
	const notes = lines.some(({ source }) => source !== null) ? report.profile?.sourceNotes ?? [] : [];
	/** @type {(row: Row, name: string) => string | null} */
	const target = ({ file, line }, name) =>
		name === "line" ? addressOf("code", { ...place, [`${level}file`]: file, [`${level}line`]: line }) : null;
	return [
		sortableTable(costColumns("file", "line", "source"), lines,
			{ ...codeOrder(lines, level ? "file" : "share"), target, marked: (row) => marking && "marked" in row }),
		missingSources(lines),
		...notes.map((note) => element("p", { class: "more" }, note)),
	];
}

/** @param {Row} row An instruction. */
function isInlined(row) {
	return row.file !== row.outer_file || row.line !== row.outer_line;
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
	const lines = linesOf(rows, "outer_", isMarked);
	const inlined = linesOf(rows.filter(isInlined), "", isMarked);
	const kind = KINDS.find((name) => name in marks);
	const part = kind && profileRows(kind).find((row) => hasValues(row, { ...place, ...marks }));
	const complete = sumOf(held, "count") === whole?.count;
	const gap = () => !complete &&
		shortfall("code", rows, narrowed ? part || undefined : whole, suggested("annotate", title));
	/** @type {(row: Row, name: string) => string | null} */
	const target = (row, name) => name === "line" && row.file !== UNKNOWN
		? addressOf("code", { ...place, file: row.file, line: row.line })
		: targetOf(row, name);
	return [
		nameLead(String(title), `In ${dso}`,
			whole ? `: ${counted(Number(whole.count))}, ${percent(Number(whole.share))} of all.` : ".",
			marking && markSwitch(place, marks, !narrowed)),
		whole && !narrowed && extensionsCard(place, Number(whole.share)),
		lines.length > 0 && card("Source lines", "", gap(),
			inlined.length > 0 && element("p", { class: "dim" }, "Each with the code that was inlined into it."),
			...lineTable(lines, "outer_", place, !narrowed)),
		rows.length > 0 && !lines.length && card("Source lines", "", element("p", { class: "dim" },
			`None: no line table was found for this code in ${baseName(dso)}. `,
			"Build it with -g, or install its debug file.")),
		...whole && !marking ? callCards(whole.symbol, title) : [],
		inlined.length > 0 && card("Inlined lines", "", ...lineTable(inlined, "", place, !narrowed)),
		card("Instructions", "", gap(),
			sortableTable(costColumns("address", "insn", "isa", ...lines.length ? ["file", "line"] : []), rows,
				{ ...codeOrder(rows, "address"), target, marked: (row) => !narrowed && isMarked(row) })),
	];
}

/** @param {Row} query A source line, which may have been inlined into many functions. */
export function lineView({ file = UNKNOWN, line = UNKNOWN }) {
	const wanted = { file, line };
	const rows = profileRows("code").filter((row) => hasValues(row, wanted));
	const section = sectionNamed("lines");
	const whole = section && rowsOf(section.table).find((row) => hasValues(row, wanted));
	/** @type {Map<string, Row>} */
	const functions = new Map();
	for (const row of rows) {
		const sum = functions.get(`${row.function} ${row.dso}`) ?? { count: 0, share: 0 };
		functions.set(`${row.function} ${row.dso}`,
			{ ...row, count: sumOf([sum, row], "count"), share: sumOf([sum, row], "share") });
	}
	const target = (/** @type {Row} */ row, /** @type {string} */ name) => targetOf(row, name, wanted);
	const source = rows[0]?.source;
	return [
		lead(`${baseName(file)}:${line}`, Boolean(source) && element("code", { class: "whole" }, String(source).trim()),
			`In ${file}`, whole ? `: ${counted(Number(whole.count))}, ${percent(Number(whole.share))} of all.` : "."),
		card("Functions", "", shortfall("code", rows, whole, mixOf("function,address,insn", wanted)),
			sortableTable(costColumns("function", "dso"), [...functions.values()], { target })),
		card("Instructions", "", sortableTable(costColumns("address", "insn", "isa", "function"), rows,
			{ ...codeOrder(rows, "address"), target })),
	];
}

/**
 * @param {Row} row
 * @param {string} name
 */
export function lineTarget({ file, line }, name) {
	return name === "line" && file !== UNKNOWN ? addressOf("line", { file, line }) : null;
}
