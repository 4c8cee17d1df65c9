// Tables that can be sorted and searched.
import { baseName, duration, grouped, percent, report } from "./data.js";
import { bar, button, element, searchBox, targetOf } from "./dom.js";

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
 * @param {Cell} a
 * @param {Cell} b
 * @param {Column} column
 */
function compareCells(a, b, { type }) {
	if (type !== "text" && type !== "address") {
		return (typeof a === "number" ? a : -1) - (typeof b === "number" ? b : -1);
	}
	const [left, right] = [String(a ?? ""), String(b ?? "")];
	if (type === "address" && left.length !== right.length) return left.length - right.length;
	return Number(left > right) - Number(left < right);
}

/** @param {Column} column */
function isAmount({ type }) {
	return type !== "text" && type !== "address" && type !== "id";
}

/** @param {Column} column */
function classOf({ name, type }) {
	const code = ["source", "insn", "instruction", "address"].includes(name) ? " code" : "";
	return (type === "text" ? "text" : "number") + code;
}

class Table {
	/**
	 * @param {Column[]} columns
	 * @param {Row[]} rows
	 * @param {TableOptions} options
	 */
	constructor(columns, rows, options) {
		this.columns = columns;
		this.rows = [...rows];
		this.options = options;
		this.shown = options.page ?? 50;
		this.words = "";
		this.largest = rows.reduce((most, row) => Math.max(most, Number(row.share ?? 0)), 0);
		this.headings = columns.map((column, i) => element("th",
			{ scope: "col", class: column.type === "text" ? "" : "number" },
			button(headingOf(column), () => this.sort(i))));
		this.body = element("tbody");
		this.tally = element("span", { class: "dim", role: "status" });
		this.more = button("Show more", () => {
			this.shown += MORE_ROWS;
			this.draw();
		});
	}

	/** @param {number} index Sorting by one column again turns the order round. */
	sort(index) {
		const column = this.columns[index];
		const before = this.headings[index].getAttribute("aria-sort");
		const falling = before ? before === "ascending" : isAmount(column);
		for (const heading of this.headings) heading.removeAttribute("aria-sort");
		this.headings[index].setAttribute("aria-sort", falling ? "descending" : "ascending");
		this.rows.sort((a, b) =>
			(falling ? -1 : 1) * compareCells(a[column.name], b[column.name], column));
		this.draw();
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
			href ? element("a", { href }, text) : text,
			column.type === "share" && bar(Number(value) / this.largest));
		if (typeof value === "string") node.title = value;
		return node;
	}

	draw() {
		const found = this.rows.filter((row) => !this.words || this.columns.some(({ name, type }) =>
			!isAmount({ name, type }) && String(row[name] ?? "").toLowerCase().includes(this.words)));
		const shown = found.slice(0, this.shown);
		this.body.replaceChildren(...shown.map((row) => element("tr",
			this.options.marked?.(row) ? { class: "marked" } : {},
			...this.columns.map((column) => this.cell(row, column)))));
		this.more.hidden = shown.length === found.length;
		this.tally.textContent = `${grouped(shown.length)} of ${grouped(found.length)} ` +
			(this.words ? "matching rows" : "rows");
	}
}

/**
 * @param {Column[]} columns
 * @param {Row[]} rows
 * @param {TableOptions} options
 */
export function sortableTable(columns, rows, options = {}) {
	const table = new Table(columns, rows, options);
	const order = columns.findIndex(({ name }) => name === (options.order ?? "share"));
	const long = rows.length > Math.min(table.shown, 20);
	const search = searchBox("Search rows", (words) => {
		table.words = words;
		table.draw();
	});
	const head = element("thead", {}, element("tr", {}, ...table.headings));
	if (order < 0) table.draw();
	else table.sort(order);
	return element("div", {},
		long && element("div", { class: "tools" }, search),
		element("div", { class: "scroll" }, element("table", {}, head, table.body)),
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
