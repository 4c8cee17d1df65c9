// The overview's sections as bar charts and as tables.
import { baseName, counted, grouped, percent, rowsOf, sumOf } from "./data.js";
import { bar, card, element, targetOf } from "./dom.js";
import { sortableTable } from "./table.js";

/**
 * The largest rows, and one bar for all the rest.
 * @param {import("./data.js").Row[]} rows By falling share.
 * @param {string} key
 * @param {number} most
 * @param {number} rowCount With the rows that were left out.
 */
export function barChart(rows, key, most, rowCount) {
	const shown = rows.slice(0, rowCount === most + 1 ? rowCount : most);
	const rest = rowCount > shown.length ? Math.max(0, 1 - sumOf(shown, "share")) : 0;
	const largest = Math.max(rest, ...shown.map((row) => Number(row.share)));
	/** @type {(label: Node, share: number, title: string) => HTMLElement} */
	const item = (label, share, title) => element("li", { title }, label, bar(share / largest),
		element("span", { class: "number" }, percent(share)));
	const items = shown.map((row) => {
		const href = targetOf(row, key);
		const name = key === "dso" ? baseName(row[key]) : String(row[key]);
		const label = element(href ? "a" : "span", { class: "name", ...href && { href } }, name);
		return item(label, Number(row.share), `${row[key]}: ${counted(Number(row.count))}`);
	});
	if (rowCount > shown.length) {
		const text = `${grouped(rowCount - shown.length)} others`;
		items.push(item(element("span", { class: "name dim" }, text), rest, text));
	}
	return element("ol", { class: "bars" }, ...items);
}

/**
 * @param {import("./data.js").Section | undefined} section
 * @param {"half" | "third"} width
 * @param {number} most
 */
export function chartCard(section, width, most) {
	if (!section) return null;
	const { title, summary, table } = section;
	return card(title, width, barChart(rowsOf(table), table.columns[0].name, most, table.rowCount),
		summary && element("p", { class: "more" }, summary));
}

/**
 * Says that rows are missing, and how to get them.
 * @param {import("./data.js").PackedTable} table
 * @param {string | null} command
 */
export function leftOut({ rows, rowCount }, command) {
	return rows.length < rowCount && element("p", { class: "more" },
		`This file leaves out ${counted(rowCount - rows.length, "smaller row")}. `,
		command && element("span", {}, "See them with ", element("code", {}, command), "."));
}

/**
 * @param {import("./data.js").Section} section
 * @param {"" | "half"} width
 * @param {import("./table.js").TableOptions} options
 */
export function tableCard({ title, summary, command, table }, width = "", options = {}) {
	const first = ["share", "count"].flatMap((name) => table.columns.filter((c) => c.name === name));
	const others = table.columns.filter((c) => !first.includes(c) && c.name !== "weight");
	return card(title, width, summary && element("p", {}, summary),
		table.rows.length > 0 && sortableTable([...first, ...others], rowsOf(table), options),
		leftOut(table, command));
}
