// The views of the report, and what each is made of.
import { barChart, chartCard, tableCard } from "./charts.js";
import { codeView, functionsView, lineTarget } from "./code.js";
import { baseName, counted, profileRows, report, sectionNamed } from "./data.js";
import { addressOf, card, element, lead } from "./dom.js";
import { flameCard } from "./flame.js";
import { timelineCard } from "./timeline.js";

/**
 * @typedef {object} View
 * @property {string} name
 * @property {string} title
 * @property {string} [tab] Of the view under whose tab it goes, if it has none of its own.
 * @property {unknown} applies
 * @property {(query: import("./data.js").Row) => import("./dom.js").Child[]} build
 */

/** In the order of enum pdx_trust. */
const TRUST_LEVELS = ["Sound", "Note", "Doubt", "Loss"];

const MIX_SECTIONS = ["mnemonics", "categories", "isas", "widths", "levels"];

/** @param {string[]} names */
function sectionsNamed(...names) {
	return names.flatMap((name) => sectionNamed(name) ?? []);
}

function liftedSections() {
	return report.sections.filter(({ name }) => name.startsWith("lifted"));
}

function recordedCard() {
	return card("What was recorded", "half", element("dl", {}, ...report.headlines.flatMap(
		({ label, text }) => [element("dt", {}, label), element("dd", {}, text)])));
}

function trustCard() {
	const statements = report.trust.flatMap(({ level, text, remedy }) => [
		element("dt", { class: TRUST_LEVELS[level].toLowerCase() }, TRUST_LEVELS[level]),
		element("dd", {}, element("div", { class: "statement" }, text),
			remedy && element("div", { class: "statement dim" }, remedy)),
	]);
	return card("How far to trust it", "half", element("dl", { class: "trust" }, ...statements));
}

function omissionsCard() {
	return report.omissions.length > 0 && card("Left out of this file", "",
		element("ul", {}, ...report.omissions.map((text) => element("li", {}, text))));
}

function plotCard() {
	const plot = document.querySelector("template")?.content.firstElementChild;
	return plot && card("Bandwidth over time", "",
		element("div", { class: "plot" }, plot.cloneNode(true)));
}

/** @param {import("./data.js").Profile} profile */
function profileCards(profile) {
	const [levels, lifted] = [sectionNamed("levels"), sectionNamed("lifted")];
	const functions = barChart(profileRows("functions"), "symbol", 8,
		profile.tables.functions.rowCount);
	return [
		card("Hot functions", "third", functions),
		chartCard(sectionNamed("mnemonics"), "third", 8),
		chartCard(sectionNamed("isas"), "third", 8),
		...[levels, lifted].map((section) => section?.summary &&
			card(section.title, "", element("p", { class: "more" }, section.summary))),
		report.flames && flameCard(report.flames[0]),
	];
}

function overview() {
	const { profile, sections } = report;
	return [
		lead(baseName(report.input), profile && `${counted(profile.count)} of ${profile.event}`),
		recordedCard(),
		trustCard(),
		plotCard(),
		...profile ? profileCards(profile) : sections.map((section) => tableCard(section)),
		omissionsCard(),
	];
}

function mixView() {
	return [
		lead("Instruction mix", "Choose a name to see the functions that use it."),
		...sectionsNamed("mnemonics", "categories", "isas").map((s) => chartCard(s, "third", 14)),
		...sectionsNamed("widths", "levels").map((section) => chartCard(section, "half", 8)),
		...sectionsNamed("mnemonics", "categories", "isas", "dsos")
			.map((section) => tableCard(section, "half", { page: 15 })),
	];
}

/** @param {import("./data.js").Row} query */
function flameView({ of }) {
	const flames = report.flames ?? [];
	const chosen = flames.find(({ name }) => name === of) ?? flames[0];
	const choices = flames.map(({ name }) => name === chosen.name
		? element("strong", {}, name)
		: element("a", { href: addressOf("flame", { of: name }) }, name));
	return [lead("Flame graph", ...choices.flatMap((choice) => [" · ", choice]).slice(1)),
		flameCard(chosen)];
}

function threadsView() {
	return [report.timeline && timelineCard(report.timeline),
		...sectionsNamed("threads", "comms").map((section) => tableCard(section))];
}

function linesView() {
	return sectionsNamed("lines").map((section) => tableCard(section, "", { target: lineTarget }));
}

function liftedView() {
	return liftedSections().map((section) => {
		const { length } = section.table.columns;
		return tableCard(section, length && length < 4 ? "half" : "", { page: 15 });
	});
}

/** @returns {View[]} */
export function applicableViews() {
	const { profile, flames, timeline } = report;
	return [
		{ name: "overview", title: "Overview", applies: true, build: overview },
		{ name: "mix", title: "Mix", applies: sectionsNamed(...MIX_SECTIONS)[0], build: mixView },
		{ name: "flame", title: "Flame graph", applies: flames, build: flameView },
		{ name: "functions", title: "Functions", applies: profile, build: functionsView },
		{ name: "code", title: "Code", tab: "functions", applies: profile, build: codeView },
		{ name: "lines", title: "Lines", applies: sectionNamed("lines"), build: linesView },
		{ name: "threads", title: "Threads", applies: timeline ?? profile, build: threadsView },
		{ name: "lifted", title: "Lifted", applies: liftedSections()[0], build: liftedView },
	].filter(({ applies }) => applies);
}
