// The overview's sections as bar charts and as tables.
import { distinctions, grouped, percent } from "../../../output/web/text.js";
import { UNKNOWN, baseName, counted, rowsOf, suggested, sumOf } from "./data.js";
import { SERIES, bar, card, colourOf, commandNode, element, nameNode, targetOf } from "./dom.js";
import { sortableTable } from "./table.js";

const LONGEST_BAR_NAME = 28;

/**
 * @param {import("./data.js").Row} row
 * @param {string} key
 */
function labelOf(row, key) {
	if (key === "dso") return baseName(row.dso);
	if (key === "function" && String(row.function).length > LONGEST_BAR_NAME && row.symbol !== UNKNOWN) {
		return String(row.symbol);
	}
	const nameless = row[key] === UNKNOWN && row.dso && row.dso !== UNKNOWN;
	return nameless ? `${UNKNOWN} in ${baseName(row.dso)}` : String(row[key]);
}

/**
 * The largest rows, and what the rest come to.
 * @param {import("./data.js").Row[]} rows By falling share.
 * @param {string} key
 * @param {number} most
 * @param {number} rowCount With the rows that were left out.
 */
export function barChart(rows, key, most, rowCount) {
	const shown = rows.slice(0, rowCount === most + 1 ? rowCount : most);
	const rest = rowCount > shown.length ? Math.max(0, 1 - sumOf(shown, "share")) : 0;
	const largest = Math.max(...shown.map((row) => Number(row.share)));
	/** @type {(label: Node, share: number, title: string) => HTMLElement} */
	const item = (label, share, title) => element("li", { title }, label, bar(share / largest),
		element("span", { class: "number" }, percent(share)));
	const told = distinctions(shown.map((row) => labelOf(row, key)), LONGEST_BAR_NAME);
	const items = shown.map((row) => {
		const href = targetOf(row, key);
		const name = labelOf(row, key);
		const label = nameNode(name, LONGEST_BAR_NAME, href, told.get(name));
		label.className = "name";
		return item(label, Number(row.share), `${row[key]}: ${counted(Number(row.count))}`);
	});
	if (rowCount > shown.length) {
		const text = `${grouped(rowCount - shown.length)} others`;
		items.push(element("li", { class: "dim" }, element("span", { class: "name" }, text),
			element("span"), element("span", { class: "number" }, percent(rest))));
	}
	return element("ol", { class: "bars" }, ...items);
}

/**
 * One bar that is divided among the largest rows, and its legend.
 * @param {import("./data.js").Row[]} rows By falling share.
 * @param {string} key
 * @param {(row: import("./data.js").Row, name: string) => string | null} target
 */
export function stackChart(rows, key, target = targetOf) {
	const parts = rows.slice(0, SERIES).map((row, i) =>
		({ name: String(row[key]), href: target(row, key), share: Number(row.share), colour: colourOf(i) }));
	const rest = 1 - sumOf(parts, "share");
	if (rest > 1e-5) parts.push({ name: "others", href: null, share: rest, colour: "var(--others)" });
	return element("div", {},
		element("div", { class: "stack" }, ...parts.map(({ name, share, colour }) => element("span",
			{ title: `${name}: ${percent(share)}`, style: `flex: ${share}; background: ${colour}` }))),
		element("ul", { class: "legend" }, ...parts.map(({ name, href, share, colour }) =>
			element("li", { style: `--swatch: ${colour}` }, href ? element("a", { href }, name) : name,
				" ", element("span", { class: "dim" }, percent(share))))));
}

/**
 * @param {import("./data.js").Section | undefined} section
 * @param {"half" | "third"} width
 */
export function stackCard(section, width) {
	if (!section) return null;
	const { title, summary, table } = section;
	return card(title, width, stackChart(rowsOf(table), table.columns[0].name),
		summary && element("p", { class: "more" }, summary));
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
 * @param {string | null} [command] That lists the first rows.
 */
export function leftOut({ rows, rowCount }, command) {
	return rows.length < rowCount && element("p", { class: "more" },
		`This file leaves out ${counted(rowCount - rows.length, "smaller row")}.`,
		...command ? [" See all with", commandNode(`${command} --top 0`)] : []);
}

/**
 * @param {import("./data.js").Section} section
 * @param {"" | "half"} width
 * @param {import("./table.js").TableOptions} options
 * @param {import("./dom.js").Child} above Such as a chart.
 */
export function tableCard({ title, summary, command, table }, width = "", options = {}, above = null) {
	const first = ["share", "count"].flatMap((name) => table.columns.filter((c) => c.name === name));
	const others = table.columns.filter((c) => !first.includes(c) && c.name !== "weight");
	return card(title, width, summary && element("p", { class: "dim" }, summary), above,
		table.rows.length > 0 && sortableTable([...first, ...others], rowsOf(table), options),
		// pdx events lists single switches, and no threads.
		leftOut(table, command?.startsWith("pdx events") ? suggested("analyze") : command));
}
