// The views of the report, and what each is made of.
import { callsView } from "./calls.js";
import { chartCard, stackCard, tableCard } from "./charts.js";
import { codeView, functionsView, lineTarget, lineView, missingSources } from "./code.js";
import { report, rowsOf, sectionNamed } from "./data.js";
import { addressOf, choices, element, lead } from "./dom.js";
import { flameCard } from "./flame.js";
import { guestView, guestsView, liftedView } from "./lifted.js";
import { loopsView } from "./loops.js";
import { overview } from "./overview.js";
import { timelineCard } from "./timeline.js";

/**
 * @typedef {object} View
 * @property {string} name
 * @property {string} title
 * @property {string} [tab] Of the view under whose tab it goes, if it has none of its own.
 * @property {unknown} applies
 * @property {(query: import("./data.js").Row) => import("./dom.js").Child[]} build
 */

const MIX_SECTIONS = ["mnemonics", "categories", "isas", "widths", "levels"];

/** @param {string[]} names */
function sectionsNamed(...names) {
	return names.flatMap((name) => sectionNamed(name) ?? []);
}

function mixView() {
	return [
		lead("Instruction mix", "Choose a name to see the functions that use it."),
		...sectionsNamed("widths", "levels").map((section) => stackCard(section, "half")),
		...sectionsNamed("mnemonics", "categories", "isas").map((s) => chartCard(s, "third", 14)),
		...sectionsNamed("arithmetic", "memory", "events").map((section) => tableCard(section)),
		...sectionsNamed("mnemonics", "categories", "isas", "dsos").map((section) =>
			tableCard({ ...section, title: `${section.title}, with counts` }, "half", { page: 15 })),
	];
}

/** @param {import("./data.js").Row} query */
function flameView({ of }) {
	const flames = report.flames ?? [];
	const chosen = flames.find(({ name }) => name === of) ?? flames[0];
	const links = choices(flames.map(({ name }) => [name, addressOf("flame", { of: name })]), chosen.name);
	return [lead("Flame graph", links), flameCard(chosen, "tall")];
}

function threadsView() {
	const waits = report.flames?.find(({ name }) => name === "Time off the CPU");
	const link = waits && element("a", { href: addressOf("flame", { of: waits.name }) }, "Where they waited");
	return [lead("Threads", link), report.timeline && timelineCard(report.timeline),
		...sectionsNamed("threads", "comms").map((section) => tableCard(section))];
}

function linesView() {
	return [lead("Source lines", "Choose a line's number to see its instructions."),
		...sectionsNamed("lines").map((section) =>
			tableCard(section, "", { target: lineTarget }, missingSources(rowsOf(section.table))))];
}

/** @returns {View[]} */
export function applicableViews() {
	const { profile, flames, timeline, lifted } = report;
	return [
		{ name: "overview", title: "Overview", applies: true, build: overview },
		{ name: "mix", title: "Mix", applies: sectionsNamed(...MIX_SECTIONS)[0], build: mixView },
		{ name: "flame", title: "Flame graph", applies: flames, build: flameView },
		{ name: "functions", title: "Functions", applies: profile, build: functionsView },
		{ name: "code", title: "Code", tab: "functions", applies: profile, build: codeView },
		{ name: "calls", title: "Calls", tab: "functions", applies: report.calls, build: callsView },
		{ name: "lines", title: "Lines", applies: sectionNamed("lines"), build: linesView },
		{ name: "line", title: "Line", tab: "lines", applies: profile, build: lineView },
		{ name: "threads", title: "Threads", applies: timeline ?? sectionNamed("comms"), build: threadsView },
		{ name: "loops", title: "Loops", applies: report.loops, build: loopsView },
		{ name: "lifted", title: "Lifted", applies: lifted, build: liftedView },
		{ name: "guests", title: "Guest addresses", tab: "lifted", applies: lifted, build: guestsView },
		{ name: "guest", title: "Host code", tab: "lifted", applies: lifted, build: guestView },
	].filter(({ applies }) => applies);
}
