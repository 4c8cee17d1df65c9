// A lifted program of one guest instruction, which calls the runtime.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./browser.js";
import { linkProgram, mapping, sample, writeCapture } from "./capture.js";

const SOURCE = `typedef int CPU;
void bus(void) {}
void sub_00001000(CPU *c) {
    /* 00001000  in al, dx */
    bus(); __asm__("back: nop");
}
`;

/** Writes a capture with so many samples in bus(), each with its caller. Returns the arguments for pdx. */
export function writeRuntimeCalls(count) {
	const [source, game, capture] = ["shard_0000.c", "game", "calls.data"].map((name) => join(scratch, name));
	writeFileSync(source, SOURCE);
	const { bus, back } = linkProgram(game, source);
	writeCapture(capture, [mapping(7, game), ...Array(count).fill(sample({ pid: 7 }, bus, back))]);
	return [capture];
}
