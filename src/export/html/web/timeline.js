// A lane for each thread, which is filled as high as the thread was busy.
import { counted, duration } from "./data.js";
import { card, colourOf, element, onKeys, shape } from "./dom.js";

const LANE_HEIGHT = 22;
const MOST_TICKS = 8;

const ORIGINS = {
	switches: "When each thread was on a CPU, from its context switches",
	samples: "The samples of each thread; no context switches say when it ran",
	trace: "The traced instructions of each thread; no context switches were recorded",
};

/**
 * The percentage of each bin for which the switches do not tell whether the thread ran. It ends
 * with the last that is not 0.
 * @param {import("./data.js").Lane & {unknown?: number[]}} lane
 */
const unknownOf = (lane) => lane.unknown ?? [];

/**
 * @param {import("./data.js").Lane} lane
 * @param {number} full
 * @param {string} colour
 */
function laneShape(lane, full, colour) {
	const { bins } = lane;
	const doubts = unknownOf(lane).map((value, i) => Math.min(full, value + bins[i]));
	/** @type {(values: number[], style: string) => Element} */
	const area = (values, style) => {
		const steps = values.map((value) =>
			`V${-(value && Math.max(2, Math.round(LANE_HEIGHT * value / full)))}h1`);
		return shape("path", { d: `M0 0${steps.join("")}V0z`, style });
	};
	return shape("svg",
		{ viewBox: `0 ${-LANE_HEIGHT} ${bins.length} ${LANE_HEIGHT}`, preserveAspectRatio: "none" },
		...doubts.length ? [area(doubts, "fill: var(--dim); opacity: 0.25")] : [],
		area(bins, `fill: ${colour}`));
}

/** @param {import("./data.js").Lane} lane */
function timeOnCpu(lane) {
	if (!unknownOf(lane).length) return duration(lane.total);
	return lane.total ? `≥ ${duration(lane.total)}` : "unknown";
}

/** @type {(lane: import("./data.js").Lane, bin: number) => string} */
function shareOnCpu(lane, bin) {
	const [known, unknown] = [lane.bins[bin], unknownOf(lane)[bin]];
	if (!unknown) return `on a CPU for ${known}% of the step`;
	return known ? `on a CPU for ${known}% of the step, and unknown for ${unknown}%`
		: `unknown for ${unknown}% of the step`;
}

/** @param {number} span In nanoseconds. */
function timeAxis(span) {
	const power = 10 ** Math.floor(Math.log10(span / MOST_TICKS));
	const gap = power * ([1, 2, 5].find((factor) => span / (power * factor) <= MOST_TICKS) ?? 10);
	return element("div", { class: "axis" }, ...Array.from({ length: Math.ceil(span / gap - 0.3) },
		(_, i) => element("span", { style: `left: ${100 * i * gap / span}%` }, i ? duration(i * gap) : "0")));
}

/** @param {import("./data.js").Timeline} timeline */
export function timelineCard({ origin, start, step, lanes, allCode }) {
	const switches = origin === "switches";
	const binCount = lanes[0].bins.length;
	const full = switches ? 100 : Math.max(1, ...lanes.map(({ bins }) => Math.max(...bins)));
	const status = element("p", { class: "status dim", role: "status" },
		"Point at a lane, or move with the arrow keys.");
	const cursor = element("span", { class: "cursor" });
	const grid = element("div",
		{ class: "lanes", tabindex: "0", role: "application", "aria-label": "Timeline" });
	const labels = lanes.map(({ name, tid }) => element("span", { class: "lane-name", title: name },
		name, " ", element("span", { class: "dim" }, tid < 0 ? "" : String(tid))));
	const strips = lanes.map((each, i) =>
		element("div", { class: "strip" }, laneShape(each, full, colourOf(i))));
	let [lane, bin] = [0, 0];

	/** @type {(toLane: number, toBin: number) => void} */
	const point = (toLane, toBin) => {
		labels[lane].classList.remove("current");
		lane = Math.max(0, Math.min(lanes.length - 1, toLane));
		bin = Math.max(0, Math.min(binCount - 1, toBin));
		labels[lane].classList.add("current");
		cursor.style.left = `${100 * bin / binCount}%`;
		cursor.style.width = `${100 / binCount}%`;
		strips[lane].append(cursor);
		status.textContent = `${lanes[lane].name} at ${duration(bin * step)} ` +
			`(${((start + bin * step) / 1e9).toFixed(6)} s for --time): ` +
			(switches ? shareOnCpu(lanes[lane], bin) : counted(lanes[lane].bins[bin]));
	};

	lanes.forEach((each, i) => {
		strips[i].addEventListener("mousemove", ({ clientX }) => {
			const { left, width } = strips[i].getBoundingClientRect();
			point(i, Math.floor(binCount * (clientX - left) / width));
		});
		grid.append(labels[i], strips[i],
			element("span", { class: "number" }, switches ? timeOnCpu(each) : counted(each.total)));
	});
	grid.append(element("span"), timeAxis(binCount * step));
	onKeys(grid, {
		ArrowUp: () => point(lane - 1, bin),
		ArrowDown: () => point(lane + 1, bin),
		ArrowLeft: () => point(lane, bin - 1),
		ArrowRight: () => point(lane, bin + 1),
		PageUp: () => point(lane, bin - Math.ceil(binCount / 20)),
		PageDown: () => point(lane, bin + Math.ceil(binCount / 20)),
		Home: () => point(lane, 0),
		End: () => point(lane, binCount),
	});
	grid.addEventListener("focus", () => point(lane, bin));
	return card("Timeline", "",
		element("p", { class: "dim" }, `${ORIGINS[origin]}. Each step is ${duration(step)}.`,
			lanes.some((each) => unknownOf(each).length) &&
				" What is shaded is unknown: the switches around it do not pair up.",
			allCode && " The lanes are of all code, whatever --dsos and --symbols select."),
		grid, status);
}
