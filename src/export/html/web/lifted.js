// Lifted code: from a kind, a mnemonic or a function to guest addresses, and on to their host code.
import { grouped, percent } from "../../../output/web/text.js";
import { leftOut } from "./charts.js";
import { UNKNOWN, counted, hasValues, instructionAt, profileRows, report, rowsOf } from "./data.js";
import { sectionNamed, suggested, sumOf } from "./data.js";
import { addressOf, card, commandNode, element, lead, targetOf } from "./dom.js";
import { costColumns, sortableTable } from "./table.js";

/**
 * @typedef {import("./data.js").Row} Row
 * @typedef {import("./data.js").Section} Section
 */

const RUNTIME_MARK = /^\(runtime\) /;

/**
 * What the names in each list are.
 * @type {Record<string, string>}
 */
const GUEST_NAMES = {
	kinds: "kind", mnemonics: "mnemonic", addresses: "address", functions: "function",
	helpers: "helper", shards: "shard", entry: "part", outside: "symbol",
	kinds_with_runtime: "kind", functions_with_runtime: "function", runtime_calls: "address",
};

/** @param {string} name */
function guestList(name) {
	return report.lifted?.lists.find((list) => list.name === name);
}

/** @param {string} name */
function guestRows(name) {
	const list = guestList(name);
	return list ? rowsOf(list.table) : [];
}

/**
 * @param {Row} wanted
 * @param {string} list
 */
function guestRowsWith(wanted, list) {
	return guestRows(list).filter((row) => hasValues(row, wanted));
}

/**
 * The code of the hottest function with this symbol, if the file holds any.
 * @param {string} symbol
 */
function symbolTarget(symbol) {
	const found = symbol !== UNKNOWN && profileRows("functions").find((row) => row.symbol === symbol &&
		profileRows("code").some((code) => code.function === row.function && code.dso === row.dso));
	return found ? targetOf(found, "function") : null;
}

/**
 * A cell leads only to what the file holds.
 * @param {Row} row
 * @param {string} key
 * @param {import("./data.js").Cell} value
 */
function guestTarget(row, key, value) {
	if (key === "symbol" || key === "callee") return symbolTarget(String(value).replace(RUNTIME_MARK, ""));
	if (key === "address" && String(value).startsWith("0x")) {
		return addressOf("guest", { address: value, function: row.function });
	}
	const leads = ["kind", "mnemonic", "function"].includes(key) &&
		guestRows("addresses").some((address) => address[key] === value);
	return leads ? addressOf("guests", { [key]: value }) : null;
}

/**
 * @param {Section} list
 * @param {Row[]} rows
 * @param {string[]} hidden Columns.
 */
function guestTable({ name: list, table }, rows, hidden = []) {
	const key = GUEST_NAMES[list];
	const columns = table.columns
		.filter(({ name }) => !["kind", "mnemonic", ...hidden].includes(name))
		.map((column) => column.name === "name" ? { ...column, heading: key } : column);
	return sortableTable(columns, rows, {
		page: 15,
		target: (row, name) => guestTarget(row, name === "name" ? key : name, row[name]),
	});
}

/** @param {Section} list */
function isWide({ table }) {
	return rowsOf(table).some((row) => row.function !== null || row.expansion !== null);
}

export function liftedView() {
	const { title, summary } = sectionNamed("lifted") ?? { title: "", summary: null };
	const { lists = [], byBlock } = report.lifted ?? {};
	const expands = guestRows("addresses").some(({ expansion }) => expansion !== null);
	return [
		lead(title, summary,
			expands && ` The expansion is host instructions for each execution of a guest ${
				byBlock ? "block" : "instruction"}; executions are inferred.`,
			" Choose an address to see its host code."),
		...lists.map((list) => card(list.title, isWide(list) ? "" : "half",
			list.summary && element("p", { class: "dim" }, list.summary),
			guestTable(list, rowsOf(list.table)), leftOut(list.table, suggested("lifted")))),
	];
}

/**
 * @param {Row} row
 * @param {string} what That was executed.
 */
function guestCost({ count, share, executions, expansion }, what) {
	return `${counted(Number(count))}, ${percent(Number(share))} of the lifted code. ` + (executions === null ? ""
		: `Expansion ${Number(expansion).toFixed(2)} over ${counted(Number(executions), "execution")}${what}. `);
}

function backToLifted() {
	return element("a", { href: addressOf("lifted") }, "All lifted code");
}

/**
 * @param {Row} wanted
 * @param {string[]} hidden
 */
function runtimeCard(wanted, hidden) {
	const [list, rows] = [guestList("runtime_calls"), guestRowsWith(wanted, "runtime_calls")];
	return list && rows.length > 0 && card(list.title, "", element("p", { class: "dim" }, list.summary),
		guestTable(list, rows, hidden), leftOut(list.table, suggested("lifted")));
}

/** @param {Row} query A kind, a mnemonic or a function. */
export function guestsView(query) {
	const key = ["kind", "mnemonic"].find((name) => name in query) ?? "function";
	const wanted = { [key]: query[key] ?? "" };
	const [whole] = guestRowsWith({ name: wanted[key] }, `${key}s`);
	const list = guestList("addresses");
	return [
		lead(`Guest addresses of ${wanted[key]}`, whole && guestCost(whole, ""), backToLifted()),
		list && card("Guest addresses", "", guestTable(list, guestRowsWith(wanted, "addresses")),
			list.table.rows.length < list.table.rowCount && element("p", { class: "more" },
				`This file holds only the ${grouped(list.table.rows.length)} hottest addresses. See all with`,
				commandNode(suggested("lifted", "--top", 0, "--where", `guest_${key}=${wanted[key]}`)))),
		runtimeCard(wanted, []),
	];
}

/**
 * @param {Row} host
 * @param {string} name
 */
function hostTarget({ address, dso }, name) {
	const code = name === "address" && instructionAt(address, dso);
	return code ? targetOf(code, "function", { address, all: 1 }) : null;
}

/** @param {Row} query An address, and the function that tells overlays apart. */
export function guestView({ address = "", function: within = "" }) {
	const named = guestRowsWith({ name: address }, "addresses");
	const row = named.find((each) => each.function === within) ?? (named.length === 1 ? named[0] : undefined);
	const [call] = guestRowsWith({ name: address, function: within }, "runtime_calls");
	const index = row && guestRows("addresses").indexOf(row);
	const { hosts, count, byBlock } = report.lifted ?? {};
	const rows = hosts ? rowsOf(hosts, (host) => Number(host.count) / Number(count))
		.filter(({ guest }) => guest === index) : [];
	const instruction = (row ?? call)?.instruction;
	const copies = rows.some((host) => host.symbol !== rows[0].symbol) ? ["symbol"] : [];
	const cut = row ? sumOf(rows, "count") < Number(row.count)
		: guestRows("addresses").length < Number(guestList("addresses")?.table.rowCount);
	return [
		lead(instruction ? `${address}: ${instruction}` : String(address), `In ${within}. `,
			row && guestCost(row, byBlock ? " of the block" : ""), backToLifted()),
		card("Host instructions", "",
			rows.length > 0 && sortableTable(costColumns("address", "insn", "helper", ...copies), rows,
				{ order: "address", page: 200, target: hostTarget }),
			cut ? element("p", { class: "shortfall" },
				"This file leaves out host instructions here. See all with",
				commandNode(suggested("lifted", "--annotate", "--where", `guest_address=${address}`)))
				: rows.length === 0 && element("p", {}, "No host instruction was counted for it.")),
		runtimeCard({ name: address, function: within }, ["name", "function", "instruction"]),
	];
}
