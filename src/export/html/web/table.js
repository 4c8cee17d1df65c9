// Tables that can be sorted and searched.
import { distinctions, grouped, percent, shortName } from "../../../output/web/text.js";
import { baseName, duration, report } from "./data.js";
import { bar, button, element, nameNode, searchBox, targetOf } from "./dom.js";
import { remembered } from "./memory.js";

/**
 * @typedef {import("./data.js").Cell} Cell
 * @typedef {import("./data.js").Column} Column
 * @typedef {import("./data.js").Row} Row
 *
 * @typedef {object} TableOptions
 * @property {number} [page] The rows to show at first.
 * @property {string} [order] The column to sort by at first.
 * @property {(row: Row, name: string) => string | null} [target] Where a cell leads.
 * @property {(row: Row) => boolean} [marked]
 */

const MORE_ROWS = 500;
const LONGEST_NAME = 72;
const [ALWAYS_STACKED, NEVER_STACKED, CELL_LETTER, MARGINS] = [480, 760, 6.5, 48]; // pixels
const NAME_COLUMNS = ["function", "symbol", "callee", "caller", "helper", "name", "writer", "reader"];
const CODE_COLUMNS = ["source", "insn", "instruction", "command"];
const TWO_DECIMALS = { minimumFractionDigits: 2, maximumFractionDigits: 2 };

/** @type {Record<string, string>} */
const HEADINGS = { dso: "binary", isa: "ISA", insn: "instruction", comm: "name" };

/** @param {Column} column */
function headingOf(column) {
	if (column.name === "count" && report.profile) return `${report.profile.unit}s`;
	return column.heading ?? HEADINGS[column.name] ?? column.name;
}

/**
 * @param {Cell} cell
 * @param {Column} column
 */
function cellText(cell, { name, type }) {
	if (cell === null) return "";
	if (typeof cell === "string") return name === "dso" || name === "file" ? baseName(cell) : cell;
	if (type === "share") return percent(cell);
	if (type === "time") return duration(cell);
	if (type === "real") return cell.toLocaleString("en-US", TWO_DECIMALS);
	return type === "count" ? grouped(cell) : String(cell);
}

/**
 * Where a source line is missing, "in FUNCTION" stands for it.
 * @param {string} text
 * @param {Column} column
 */
function roomFor(text, { name }) {
	return NAME_COLUMNS.includes(name) || name === "source" && text.startsWith("in ") ? LONGEST_NAME : Infinity;
}

/**
 * The text by which a cell is sorted: what the reader sees, in either case.
 * @param {Cell} cell
 * @param {Column} column
 */
function seenText(cell, column) {
	const text = cellText(cell, column);
	return shortName(text, roomFor(text, column)).trim().toLowerCase();
}

/**
 * @param {Cell} a
 * @param {Cell} b
 * @param {Column} column
 */
function compareCells(a, b, { type }) {
	if (type !== "text" && type !== "address") {
		return (typeof a === "number" ? a : -1) - (typeof b === "number" ? b : -1);
	}
	const [left, right] = [a, b].map(String);
	if (type === "address" && left.length !== right.length) return left.length - right.length;
	return Number(left > right) - Number(left < right);
}

/** @param {Column} column */
function isAmount({ type }) {
	return type !== "text" && type !== "address" && type !== "id";
}

/** @param {Column} column */
function classOf({ name, type }) {
	const code = CODE_COLUMNS.includes(name) || name === "address" ? " code" : "";
	const long = type === "text" && [...CODE_COLUMNS, "function", "symbol", "place"].includes(name) ? " long" : "";
	return (type === "text" ? "text" : "number") + code + long + (name === "line" ? " line" : "");
}

class Table {
	/**
	 * @param {Column[]} columns
	 * @param {Row[]} rows
	 * @param {TableOptions} options
	 */
	constructor(columns, rows, options) {
		this.columns = columns;
		this.rows = this.sorted = rows;
		this.options = options;
		const order = columns.findIndex(({ name }) => name === (options.order ?? "share"));
		this.state = remembered(
			{ shown: options.page ?? 50, words: "", order, falling: order >= 0 && isAmount(columns[order]) });
		this.largest = rows.reduce((most, row) => Math.max(most, Number(row.share ?? 0)), 0);
		this.told = distinctions(columns.filter(({ name }) => NAME_COLUMNS.includes(name))
			.flatMap(({ name }) => rows.map((row) => String(row[name]))), LONGEST_NAME);
		this.headings = columns.map((column, i) => element("th",
			{ scope: "col", class: classOf(column).replace(" code", "") },
			button(headingOf(column), () => this.sortBy(i))));
		this.body = element("tbody");
		this.tally = element("span", { class: "dim", role: "status" });
		this.more = button("Show more", () => {
			const first = this.state.shown;
			this.state.shown += MORE_ROWS;
			this.draw();
			this.body.rows[first].tabIndex = -1;
			this.body.rows[first].focus();
		});
	}

	/** @param {number} index Sorting by one column again turns the order round. */
	sortBy(index) {
		const { state } = this;
		state.falling = index === state.order ? !state.falling : isAmount(this.columns[index]);
		state.order = index;
		this.sort();
		this.draw();
	}

	sort() {
		const { order, falling } = this.state;
		const column = this.columns[order];
		if (!column) return;
		for (const heading of this.headings) heading.removeAttribute("aria-sort");
		this.headings[order].setAttribute("aria-sort", falling ? "descending" : "ascending");
		const keyOf = (/** @type {Cell} */ cell) => column.type === "text" ? seenText(cell, column) : cell;
		this.sorted = this.rows.map((row) => ({ row, key: keyOf(row[column.name]) }))
			.sort((a, b) => (falling ? -1 : 1) * compareCells(a.key, b.key, column)).map(({ row }) => row);
	}

	/**
	 * @param {Row} row
	 * @param {Column} column
	 */
	cell(row, column) {
		const value = row[column.name];
		const text = cellText(value, column);
		const href = (this.options.target ?? targetOf)(row, column.name);
		const node = element("td", { class: classOf(column) },
			nameNode(text, roomFor(text, column), href, this.told.get(text)),
			column.name === "share" && bar(Number(value) / this.largest));
		if (typeof value === "string") node.title = value;
		return node;
	}

	draw() {
		const words = this.state.words.trim().toLowerCase();
		const found = this.sorted.filter((row) => !words || this.columns.some((column) => !isAmount(column) &&
			(cellText(row[column.name], column).toLowerCase().includes(words) ||
				words.includes("…") && seenText(row[column.name], column).includes(words))));
		const shown = found.slice(0, this.state.shown);
		this.body.replaceChildren(...shown.map((row) => element("tr",
			this.options.marked?.(row) ? { class: "marked" } : {},
			...this.columns.map((column) => this.cell(row, column)))));
		this.more.hidden = shown.length === found.length;
		this.tally.textContent = `${grouped(shown.length)} of ${grouped(found.length)} ` +
			(words ? "matching rows" : "rows");
	}

	/** Roughly the window in which the rows that are drawn take a line each, in pixels. */
	widthNeeded() {
		const letters = this.columns.map((column, i) => [...headingOf(column).split(" "),
			...[...this.body.rows].map(({ cells }) => cells[i].textContent ?? "")]
			.reduce((most, { length }) => Math.max(most, length), 0));
		return letters.reduce((sum, count) => sum + CELL_LETTER * (count + 1), MARGINS);
	}
}

/** @param {HTMLElement} table What is long in it then gets a line of its own. */
function stackIfCramped(table) {
	table.classList.toggle("stacks", innerWidth < Number(table.dataset.needs));
}

addEventListener("resize", () => document.querySelectorAll("table").forEach(stackIfCramped));

/**
 * @param {Column[]} columns Those that are empty in every row are not shown.
 * @param {Row[]} rows
 * @param {TableOptions} options
 */
export function sortableTable(columns, rows, options = {}) {
	const filled = columns.filter(({ name }) => !rows.length || rows.some((row) => (row[name] ?? "") !== ""));
	const table = new Table(filled, rows, options);
	const long = rows.length > Math.min(options.page ?? Infinity, 20);
	const search = searchBox("Search rows", table.state.words, (words) => {
		table.state.words = words;
		table.draw();
	});
	const head = element("thead", {}, element("tr", {}, ...table.headings));
	const node = element("table", {}, head, table.body);
	const short = table.headings.filter(({ classList }) => !classList.contains("long")).length;
	table.sort();
	table.draw();
	if (short < filled.length) {
		node.dataset.needs = String(Math.min(NEVER_STACKED, Math.max(ALWAYS_STACKED, table.widthNeeded())));
		node.style.setProperty("--columns", String(short));
		stackIfCramped(node);
	}
	return element("div", {},
		long && element("div", { class: "tools" }, search),
		element("div", { class: "scroll" }, node),
		long && element("div", { class: "tools" }, table.tally, table.more));
}

/**
 * The columns of a table of the profile: its share and count, then these.
 * @param {string[]} names
 * @returns {Column[]}
 */
export function costColumns(...names) {
	/** @type {Record<string, import("./data.js").ColumnType>} */
	const types = { share: "share", count: "count", line: "id", address: "address" };
	return ["share", "count", ...names].map((name) => ({ name, type: types[name] ?? "text" }));
}
