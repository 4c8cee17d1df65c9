// Three instances of one template, whose names are too long to show whole.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./browser.js";
import { linkProgram, mapping, sample, writeCapture } from "./capture.js";

const PADDING = "AnArgumentThatAllTheInstancesShareAndThatIsMuchTooLongForAnyColumn";
const mangled = (...words) => `_ZN3BoxI${[PADDING, ...words].map((word) => word.length + word).join("")}E4fillEv`;

const SYMBOLS = { apple: mangled("Cart", "Apple"), pear: mangled("Cart", "Pear"), other: mangled("Allocator", "Apple"),
	allocate: "allocate" };

/** The samples of each function. */
export const INSTANCES = { apple: 40, pear: 30, other: 20, allocate: 10 };

/** Returns the arguments for pdx. */
export function writeInstances() {
	const [source, program, capture] = ["box.c", "box", "box.data"].map((name) => join(scratch, name));
	writeFileSync(source, Object.values(SYMBOLS).map((symbol) => `void ${symbol}(void) {}\n`).join(""));
	const addresses = linkProgram(program, source);
	writeCapture(capture, [mapping(7, program), ...Object.entries(INSTANCES).flatMap(([name, count]) =>
		Array(count).fill(sample({ pid: 7 }, addresses[SYMBOLS[name]])))]);
	return [capture];
}
