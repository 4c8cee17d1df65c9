// A lifted program of one guest instruction, which calls the runtime.
import { execFileSync } from "node:child_process";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./browser.js";

const SOURCE = `typedef int CPU;
void bus(void) {}
void sub_00001000(CPU *c) {
    /* 00001000  in al, dx */
    bus(); __asm__("back: nop");
}
`;
const BASE = 0x400000;
const USER_CONTEXT = -512;
const [SAMPLE, MMAP2, ATTR] = [9, 10, 64];

const words = (...numbers) => Buffer.from(new BigInt64Array(numbers.map(BigInt)).buffer);
const halves = (...numbers) => Buffer.from(new Uint32Array(numbers).buffer);

function record(type, ...parts) {
	const body = Buffer.concat(parts);
	const size = 8 * Math.ceil(body.length / 8) + 8;
	return Buffer.concat([halves(type, size << 16 | 2), body], size);
}

/** Writes a capture with so many samples in bus(), each with its caller. Returns the arguments for pdx. */
export function writeRuntimeCalls(count) {
	const [source, game, capture] = ["shard_0000.c", "game", "calls.data"].map((name) => join(scratch, name));
	writeFileSync(source, SOURCE);
	execFileSync("gcc", ["-g", "-nostdlib", "-static", "-no-pie", "-Wl,-e,0", "-o", game, source]);
	const symbols = execFileSync("nm", [game], { encoding: "utf8" });
	const [bus, back] = ["bus", "back"].map((name) => parseInt(RegExp(`(\\w+) . ${name}\\n`).exec(symbols)[1], 16));
	const { dev, ino } = statSync(game);
	const device = halves(dev >> 8 & 0xfff, dev & 0xff | dev >> 12 & 0xfff00);
	// cpu-clock, with the address, the thread and the call chain.
	const attr = record(ATTR, halves(1, 64), words(0, 1, 0x23, 0, 0, 0, 0, 0));
	const mapping = record(MMAP2, halves(7, 7), words(BASE, 0x100000, 0), device, words(ino, 0), halves(5, 2),
		Buffer.from(`${game}\0`));
	const sample = record(SAMPLE, words(bus), halves(7, 7), words(3, USER_CONTEXT, bus, back));
	writeFileSync(capture,
		Buffer.concat([Buffer.from("PERFILE2"), words(16), attr, mapping, ...Array(count).fill(sample)]));
	return [capture];
}
