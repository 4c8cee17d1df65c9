// The view that the report opens on.
import { grouped, percent } from "../../../output/web/text.js";
import { barChart, chartCard, tableCard } from "./charts.js";
import { UNKNOWN, baseName, counted, profileRows, report, rowsOf, sectionNamed, sumOf } from "./data.js";
import { addressOf, button, card, element, lead, namedTarget } from "./dom.js";
import { flameCard } from "./flame.js";
import { flowChart } from "./flows.js";
import { loopsCard } from "./loops.js";
import { sortableTable } from "./table.js";
import { timelineCard } from "./timeline.js";

/** In the order of enum pdx_trust. */
const TRUST_LEVELS = ["Sound", "Note", "Doubt", "Loss"];
const OPEN_STATEMENTS = 4; // of each level
const OVERVIEW_LANES = 8;

function recordedCard() {
	return card("What was recorded", "half", element("dl", {}, ...report.headlines.flatMap(
		({ label, text }) => [element("dt", {}, label), element("dd", {}, text)])));
}

/** @param {typeof report.trust} statements Those of one level share a tag, and a remedy is given once. */
function statementList(statements) {
	return element("dl", { class: "trust" }, ...statements.flatMap(({ level, text, remedy }, i) => [
		level !== statements[i - 1]?.level &&
			element("dt", { class: TRUST_LEVELS[level].toLowerCase() }, TRUST_LEVELS[level]),
		element("dd", {}, text,
			remedy !== statements[i + 1]?.remedy && remedy && element("div", { class: "dim" }, `→ ${remedy}`)),
	]));
}

/** @param {HTMLElement} trust The card, which comes after the results. */
function caveats(trust) {
	const [doubts, losses] = ["Doubt", "Loss"].map((name) =>
		report.trust.filter(({ level }) => TRUST_LEVELS[level] === name).length);
	const parts = [losses && `${losses} ${losses === 1 ? "loss" : "losses"}`, doubts && counted(doubts, "doubt")];
	return losses + doubts > 0 && button(`${parts.filter(Boolean).join(" and ")}: how far to trust it`,
		() => trust.focus());
}

function trustCard() {
	const levels = TRUST_LEVELS.map((_, i) => report.trust.filter(({ level }) => level === i)).reverse();
	const statements = levels.flatMap((list) => list.slice(0, OPEN_STATEMENTS));
	const rest = levels.flatMap((list) => list.slice(OPEN_STATEMENTS));
	return card("How far to trust it", "half", statementList(statements), rest.length > 0 &&
		element("details", {}, element("summary", {}, `${rest.length} more`), statementList(rest)));
}

function omissionsCard() {
	return report.omissions.length > 0 && card("Left out of this file", "",
		element("ul", {}, ...report.omissions.map((text) => element("li", {}, text))));
}

/**
 * @param {string} figure
 * @param {string} label
 * @param {string} href
 */
function tile(figure, label, href) {
	return element("a", { class: "card", href }, element("strong", {}, figure), label);
}

/** @param {import("./data.js").Profile} profile */
function tiles({ count, unit, event }) {
	const [mnemonics, widths, levels] = ["mnemonics", "widths", "levels"].map((name) => {
		const table = sectionNamed(name)?.table;
		// Under --top, a sum or a maximum of the rows that are left would be wrong.
		if (!table || (name !== "mnemonics" && table.rows.length < table.rowCount)) return undefined;
		return rowsOf(table).filter((row) => row[table.columns[0].name] !== UNKNOWN);
	});
	const vectors = widths && sumOf(widths.filter(({ width }) => width !== "none"), "share");
	const level = levels?.map((row) => String(row.level)).filter((name) => /^v\d$/.test(name)).sort().pop();
	return element("div", { class: "tiles" },
		tile(grouped(count), `${unit}${count === 1 ? "" : "s"} of ${event}`, addressOf("functions")),
		mnemonics?.[0] && tile(String(mnemonics[0].mnemonic),
			`leads the mix, with ${percent(Number(mnemonics[0].share))}`, addressOf("mix")),
		vectors !== undefined && tile(percent(vectors), "name a vector register", addressOf("mix")),
		level && tile(`x86-64-${level}`, "is the highest level seen", addressOf("functions", { level })));
}

/**
 * @param {import("./data.js").Profile} profile
 * @param {HTMLElement[]} about The cards on the recording itself.
 */
function profileCards(profile, about) {
	const { flames, timeline } = report;
	const [mnemonics, lifted] = [sectionNamed("mnemonics"), sectionNamed("lifted")];
	const functions = barChart(profileRows("functions"), "function", 8, profile.tables.functions.rowCount);
	return [
		card("Hot functions", mnemonics ? "third" : "half", functions),
		chartCard(mnemonics, "third", 8),
		mnemonics ? chartCard(sectionNamed("isas"), "third", 8) : chartCard(sectionNamed("dsos"), "half", 8),
		...about,
		...["timed_functions", "called_functions"].flatMap((name) => sectionNamed(name) ?? [])
			.map((section) => tableCard(section, "", { page: 8, target: namedTarget })),
		...[sectionNamed("scalar_loops")].map((section) => section &&
			loopsCard(section.title, section.table, { page: 8, order: "self_share" })),
		lifted && card(lifted.title, "", element("a", { href: addressOf("lifted") }, lifted.summary)),
		flames && flameCard(flames[0], "short"),
		timeline && timeline.lanes.length <= OVERVIEW_LANES && timelineCard(timeline),
	];
}

/** @param {import("./data.js").PackedTable} steps */
function stepTable(steps) {
	return element("details", {}, element("summary", {}, "As a table, in MiB/s"),
		sortableTable(steps.columns, rowsOf(steps)));
}

/** Without a profile: the reports of bandwidth and communication. */
function sectionCards() {
	const plot = document.querySelector("template")?.content.firstElementChild;
	return [
		plot && card("Bandwidth over time", "", element("div", { class: "plot" }, plot.cloneNode(true)),
			report.steps && stepTable(report.steps)),
		...report.sections.map((section) => tableCard(section, "", {},
			section.name.endsWith("_flows") && flowChart(section))),
	];
}

export function overview() {
	const { profile } = report;
	const about = [recordedCard(), trustCard()];
	return [
		lead(baseName(report.input), profile && caveats(about[1])),
		profile && tiles(profile),
		...profile ? profileCards(profile, about) : [...about, ...sectionCards()],
		omissionsCard(),
	];
}
