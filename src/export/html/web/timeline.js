// A lane for each thread, which is filled as high as the thread was busy.
import { counted, duration } from "./data.js";
import { button, card, colourOf, element, onKeys, shape } from "./dom.js";
import { keepingScroll, remembered } from "./memory.js";

const LANE_HEIGHT = 22;
const FEWEST_BINS = 10;

const ORIGINS = {
	switches: "When each thread was on a CPU, from its context switches",
	samples: "The samples of each thread; no context switches say when it ran",
	trace: "The traced instructions of each thread; no context switches were recorded",
};

/**
 * @param {import("./data.js").Lane} lane
 * @param {number} full
 * @param {string} colour
 */
function laneShape(lane, full, colour) {
	const { bins } = lane;
	const doubts = lane.unknown.map((value, i) => Math.min(full, value + bins[i]));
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
	if (!lane.unknown.length) return duration(lane.total);
	return lane.total ? `≥ ${duration(lane.total)}` : "unknown";
}

/** @type {(lane: import("./data.js").Lane, bin: number) => string} */
function shareOnCpu(lane, bin) {
	const [known, unknown] = [lane.bins[bin], lane.unknown[bin]];
	if (!unknown) return `on a CPU for ${known}% of the step`;
	return known ? `on a CPU for ${known}% of the step, and unknown for ${unknown}%`
		: `unknown for ${unknown}% of the step`;
}

/** @type {(from: number, span: number) => HTMLElement[]} Both are in nanoseconds. */
function timeTicks(from, span) {
	const most = Math.max(2, Math.min(8, Math.floor(innerWidth / 130)));
	const power = 10 ** Math.floor(Math.log10(span / most));
	const gap = power * ([1, 2, 5].find((factor) => span / (power * factor) <= most) ?? 10);
	const ticks = [];
	for (let i = Math.ceil(from / gap); (i + 0.3) * gap < from + span; i++) {
		ticks.push(element("span", { style: `left: ${100 * (i * gap - from) / span}%` }, i ? duration(i * gap) : "0"));
	}
	return ticks;
}

/** @param {import("./data.js").Timeline} timeline */
export function timelineCard({ origin, start, step, lanes, allCode }) {
	const switches = origin === "switches";
	const binCount = lanes[0].bins.length;
	const full = switches ? 100 : Math.max(1, ...lanes.map(({ bins }) => Math.max(...bins)));
	const status = element("p", { class: "status dim", role: "status" },
		"Point at a lane, or move with the arrow keys. Drag, or press + and -, to zoom.");
	const cursor = element("span", { class: "cursor" });
	const grid = element("div",
		{ class: "lanes", tabindex: "0", role: "application", "aria-label": "Timeline" });
	const labels = lanes.map(({ name, tid }) => element("span", { class: "lane-name", title: name },
		name, " ", element("span", { class: "dim" }, tid < 0 ? "" : String(tid))));
	const strips = lanes.map((each, i) =>
		element("div", { class: "strip" }, laneShape(each, full, colourOf(i))));
	const axis = element("div", { class: "axis" });
	const seen = remembered({ first: 0, count: binCount });
	let [lane, bin, dragStart] = [0, seen.first, NaN];

	/** @type {(first: number, count: number) => void} In bins. */
	const show = (first, count) => {
		seen.count = Math.min(binCount, Math.max(FEWEST_BINS, Math.round(count)));
		seen.first = Math.max(0, Math.min(binCount - seen.count, Math.round(first)));
		const box = `${seen.first} ${-LANE_HEIGHT} ${seen.count} ${LANE_HEIGHT}`;
		for (const strip of strips) strip.firstElementChild?.setAttribute("viewBox", box);
		axis.replaceChildren(...timeTicks(seen.first * step, seen.count * step));
	};

	/** @type {(toLane: number, toBin: number) => void} */
	const point = (toLane, toBin) => {
		labels[lane].classList.remove("current");
		lane = Math.max(0, Math.min(lanes.length - 1, toLane));
		bin = Math.max(0, Math.min(binCount - 1, toBin));
		labels[lane].classList.add("current");
		if (bin < seen.first) show(bin, seen.count);
		if (bin >= seen.first + seen.count) show(bin + 1 - seen.count, seen.count);
		cursor.style.left = `${100 * (bin - seen.first) / seen.count}%`;
		cursor.style.width = `${100 / seen.count}%`;
		strips[lane].append(cursor);
		status.textContent = `${lanes[lane].name} at ${duration(bin * step)} ` +
			`(${((start + bin * step) / 1e9).toFixed(6)} s for --time): ` +
			(switches ? shareOnCpu(lanes[lane], bin) : counted(lanes[lane].bins[bin]));
	};

	/** @param {number} factor The step under the cursor stays where it is. */
	const zoom = (factor) => {
		show(bin - (bin - seen.first) / factor, seen.count / factor);
		point(lane, bin);
	};

	/** @type {(by: number) => void} */
	const changeLane = (by) => {
		point(lane + by, bin);
		strips[lane].scrollIntoView({ block: "nearest" });
	};

	grid.append(element("span", { class: "corner" }), axis, element("span", { class: "corner" }));
	lanes.forEach((each, i) => {
		const follow = (/** @type {MouseEvent} */ { clientX }) => {
			const { left, width } = strips[i].getBoundingClientRect();
			const offset = Math.floor(seen.count * (clientX - left) / width);
			point(i, seen.first + Math.max(0, Math.min(seen.count - 1, offset)));
		};
		strips[i].addEventListener("mousemove", follow);
		strips[i].addEventListener("mousedown", (event) => {
			follow(event);
			dragStart = bin;
		});
		strips[i].addEventListener("mouseup", () => {
			const dragged = Math.abs(bin - dragStart);
			if (dragged > seen.count / 100) show(Math.min(bin, dragStart), dragged + 1);
			dragStart = NaN;
			point(i, bin);
		});
		grid.append(labels[i], strips[i],
			element("span", { class: "number" }, switches ? timeOnCpu(each) : counted(each.total)));
	});
	show(seen.first, seen.count);
	onKeys(grid, {
		ArrowUp: () => changeLane(-1),
		ArrowDown: () => changeLane(1),
		ArrowLeft: () => point(lane, bin - 1),
		ArrowRight: () => point(lane, bin + 1),
		PageUp: () => point(lane, bin - Math.ceil(seen.count / 20)),
		PageDown: () => point(lane, bin + Math.ceil(seen.count / 20)),
		Home: () => point(lane, 0),
		End: () => point(lane, binCount),
		"+": () => zoom(2),
		"-": () => zoom(1 / 2),
		Escape: () => zoom(1 / binCount),
	});
	grid.addEventListener("focus", () => point(lane, bin));
	return card("Timeline", "",
		element("p", { class: "dim" }, `${ORIGINS[origin]}. Each step is ${duration(step)}.`,
			lanes.length > 1 && ` There are ${lanes.length} lanes, the busiest first.`,
			lanes.some((each) => each.unknown.length) &&
				" What is shaded is unknown: the switches around it do not pair up.",
			allCode && " The lanes are of all code, whatever --dsos and --symbols select."),
		element("div", { class: "tools" }, button("Zoom in", () => zoom(2)), button("Zoom out", () => zoom(1 / 2)),
			button("Reset zoom", () => zoom(1 / binCount))),
		status, keepingScroll(element("div", { class: "well tall" }, grid)));
}
