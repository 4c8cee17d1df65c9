// Writes small captures of programs that are linked but never run.
import { execFileSync } from "node:child_process";
import { statSync, writeFileSync } from "node:fs";

const BASE = 0x400000;
const USER_CONTEXT = -512;
const [COMM, SAMPLE, MMAP2, ATTR] = [3, 9, 10, 64];

export const words = (...numbers) => Buffer.from(new BigInt64Array(numbers.map(BigInt)).buffer);
export const halves = (...numbers) => Buffer.from(new Uint32Array(numbers).buffer);

export function record(type, ...parts) {
	const body = Buffer.concat(parts);
	const size = 8 * Math.ceil(body.length / 8) + 8;
	return Buffer.concat([halves(type, size << 16 | 2), body], size);
}

/** Returns the address of each symbol. */
export function linkProgram(program, ...sources) {
	execFileSync("gcc", ["-g", "-nostdlib", "-static", "-no-pie", "-Wl,-e,0", "-o", program, ...sources]);
	const lines = execFileSync("nm", [program], { encoding: "utf8" }).trim().split("\n");
	return Object.fromEntries(lines.map((line) => [line.slice(19), parseInt(line, 16)]));
}

export function mapping(pid, program) {
	const { dev, ino } = statSync(program);
	const device = halves(dev >> 8 & 0xfff, dev & 0xff | dev >> 12 & 0xfff00);
	return record(MMAP2, halves(pid, pid), words(BASE, 0x100000, 0), device, words(ino, 0), halves(5, 2),
		Buffer.from(`${program}\0`));
}

export function threadName(pid, tid, name) {
	return record(COMM, halves(pid, tid), Buffer.from(`${name}\0`));
}

/** The chain starts with the sample's own address. */
export function sample({ pid, tid = pid, time = 1 }, ...chain) {
	return record(SAMPLE, words(chain[0]), halves(pid, tid), words(time, chain.length + 1, USER_CONTEXT, ...chain));
}

export function writeCapture(path, records) {
	// cpu-clock, with the address, the thread, the time and the call chain.
	const attr = record(ATTR, halves(1, 64), words(0, 1, 0x27, 0, 0, 0, 0, 0));
	writeFileSync(path, Buffer.concat([Buffer.from("PERFILE2"), words(16), attr, ...records]));
}
