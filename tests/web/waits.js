// A capture of one thread, which waits for 300 ms in nap() and for 100 ms in blink().
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./browser.js";
import { halves, linkProgram, mapping, record, sample, words } from "./capture.js";

const [SWITCH, ATTR, SWITCH_OUT, CONTEXT_SWITCHES] = [14, 64, 1 << 13, 3];
const [SAMPLE_ID_ALL, CONTEXT_SWITCH] = [1 << 18, 1 << 26];

/** Adds the thread and the time to a record. */
function stamped(bare, time, misc = 0) {
	const whole = Buffer.concat([bare, halves(7, 7), words(time)]);
	whole.writeUInt16LE(whole.readUInt16LE(4) | misc, 4);
	whole.writeUInt16LE(whole.length, 6);
	return whole;
}

/** Returns the arguments for pdx. */
export function writeWaits() {
	const [source, program, capture] = ["waits.c", "waits", "waits.data"].map((name) => join(scratch, name));
	writeFileSync(source, "void nap(void) {}\nvoid blink(void) {}\n");
	const { nap, blink } = linkProgram(program, source);
	const wait = (address, from, to) => [sample({ pid: 7, time: from }, address),
		stamped(record(SWITCH), from, SWITCH_OUT), stamped(record(SWITCH), to)];
	const attr = record(ATTR, halves(1, 64),
		words(CONTEXT_SWITCHES, 1, 0x27, 0, SAMPLE_ID_ALL | CONTEXT_SWITCH, 0, 0, 0));
	writeFileSync(capture, Buffer.concat([Buffer.from("PERFILE2"), words(16), attr, stamped(mapping(7, program), 1),
		...wait(nap, 1e8, 4e8), ...wait(blink, 5e8, 6e8)]));
	return [capture];
}
