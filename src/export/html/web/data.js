// The data that pdx wrote into the page (see ../*.c), and its numbers as text.
import { grouped } from "../../../output/web/text.js";

/**
 * @typedef {string | number | null} Cell
 * @typedef {Record<string, Cell>} Row
 * @typedef {"text" | "count" | "id" | "address" | "real" | "share" | "time"} ColumnType
 * @typedef {{name: string, heading?: string | null, type: ColumnType}} Column
 *
 * @typedef {object} PackedTable
 * @property {Column[]} columns
 * @property {Cell[][]} rows A cell of a text column is an index into the report's texts.
 * @property {number} rowCount With the rows that were left out.
 *
 * @typedef {object} Section
 * @property {string} name
 * @property {string} title
 * @property {string | null} summary
 * @property {string | null} [command] With its arguments.
 * @property {PackedTable} table
 *
 * @typedef {object} Profile
 * @property {string} event
 * @property {string} unit
 * @property {number} count
 * @property {number} weight
 * @property {Record<string, PackedTable>} tables "functions", "code", and one for each of KINDS.
 * @property {string[]} sourceNotes
 *
 * @typedef {object} Lifted
 * @property {number} count
 * @property {boolean} byBlock
 * @property {Section[]} lists
 * @property {PackedTable} hosts Its column "guest" is an index into the list "addresses".
 *
 * @typedef {object} Flame
 * @property {string} name
 * @property {number} total
 * @property {string} unit
 * @property {boolean} nanoseconds
 * @property {string[]} captions
 * @property {PackedTable} frames
 *
 * @typedef {object} Lane
 * @property {string} name
 * @property {number} tid
 * @property {number} total
 * @property {number[]} bins
 * @property {number[]} unknown The percentage of each bin for which the switches do not tell whether the
 * thread ran. It ends with the last that is not 0.
 *
 * @typedef {object} Timeline
 * @property {"switches" | "samples" | "trace"} origin From switches, bins hold percentages.
 * @property {number} start In nanoseconds, as is the step from bin to bin.
 * @property {number} step
 * @property {Lane[]} lanes
 * @property {boolean} allCode The other views are of only some binaries or functions.
 *
 * @typedef {object} Report
 * @property {string} version
 * @property {string} input
 * @property {string} arguments The input and the filters, for a shell. Each word follows a space.
 * @property {{label: string, text: string}[]} headlines
 * @property {{level: number, text: string, remedy: string | null}[]} trust
 * @property {Section[]} sections
 * @property {Profile} [profile]
 * @property {Lifted} [lifted]
 * @property {Flame[]} [flames]
 * @property {Timeline} [timeline]
 * @property {PackedTable} [steps] Of the plot of bandwidth.
 * @property {PackedTable} [calls]
 * @property {{symbol: string, durations: Record<string, number>, slowest: Row[]}} [timed]
 * @property {PackedTable} [loops]
 * @property {string[]} omissions
 * @property {string[]} texts
 */

/**
 * Spells out what would be invisible in a name, or would reorder the text around it.
 * @param {string} text
 */
function visible(text) {
	return text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, (character) => {
		const code = character.charCodeAt(0).toString(16);
		return code.length > 2 ? `\\u${code.padStart(4, "0")}` : `\\x${code.padStart(2, "0")}`;
	});
}

/** @type {Report} */
export const report = JSON.parse(document.getElementById("data")?.textContent ?? "",
	(_, value) => typeof value === "string" ? visible(value) : value);

export const UNKNOWN = "[unknown]";

/** The keys that tell kinds of instruction apart. */
export const KINDS = ["mnemonic", "category", "isa", "width", "level", "simd"];

/** @type {Map<PackedTable, Row[]>} */
const unpacked = new Map();

/**
 * @param {PackedTable} table
 * @param {(row: Row) => number} [shareOf] For a table that holds no shares.
 * @returns {Row[]}
 */
export function rowsOf(table, shareOf) {
	const rows = unpacked.get(table) ?? table.rows.map((cells) => {
		/** @type {Row} */
		const row = {};
		table.columns.forEach(({ name, type }, i) => {
			const cell = cells[i];
			row[name] = type === "text" && cell !== null ? report.texts[Number(cell)] : cell;
		});
		if (shareOf) row.share = shareOf(row);
		return row;
	});
	unpacked.set(table, rows);
	return rows;
}

/**
 * Shares are of the weight, unless there is none.
 * @param {string} name
 */
export function profileRows(name) {
	if (!report.profile) return [];
	const { tables, count, weight } = report.profile;
	return rowsOf(tables[name],
		(row) => weight && "weight" in row ? Number(row.weight) / weight : Number(row.count) / count);
}

/**
 * @param {Row} row
 * @param {Row} wanted
 */
export function hasValues(row, wanted) {
	return Object.entries(wanted).every(([name, value]) => String(row[name]) === String(value));
}

/** @type {(address: Cell, dso: Cell) => Row | undefined} */
export function instructionAt(address, dso) {
	return profileRows("code").find((row) => row.address === address && row.dso === dso);
}

/** @param {Cell} name With or without parameters. */
export function functionsCalled(name) {
	return profileRows("functions").filter((row) => row.symbol === name || row.function === name);
}

/**
 * @param {Cell} symbol
 * @param {string} role "caller", "callee", or "function" for the function with its callees.
 */
export function neighbours(symbol, role) {
	return report.calls ? rowsOf(report.calls).filter((row) => row.of === symbol && row.role === role) : [];
}

/** @param {string} name */
export function sectionNamed(name) {
	return report.sections.find((section) => section.name === name);
}

/**
 * @param {Row[]} rows
 * @param {string} name
 */
export function sumOf(rows, name) {
	return rows.reduce((sum, row) => sum + Number(row[name]), 0);
}

/**
 * @param {number} count
 * @param {string} [noun] If not what the profile counts.
 */
export function counted(count, noun = report.profile?.unit) {
	return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
	const power = Math.min(3, Math.floor(Math.log10(Math.max(nanoseconds, 1)) / 3));
	const number = Number((nanoseconds / 1000 ** power).toPrecision(4));
	return `${number} ${["ns", "µs", "ms", "s"][power]}`;
}

/** @param {Cell} path */
export function baseName(path) {
	return String(path).replace(/^.*\/(?=.)/s, "");
}

/** @param {Cell} word As a POSIX shell needs it. */
function shellWord(word) {
	return /^[\w+.,/:@%=-]+$/.test(String(word)) ? String(word) : `'${String(word).replaceAll("'", "'\\''")}'`;
}

/**
 * A command of pdx that sees the same counts as this report.
 * @param {Cell[]} words
 */
export function suggested(...words) {
	return `pdx ${words.map(shellWord).join(" ")}${report.arguments}`;
}
