// A capture with what makes a report hard to read: long names, inlined headers, namesakes and many threads.
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratch } from "./browser.js";
import { linkProgram, mapping, sample, threadName, writeCapture } from "./capture.js";

const ARGUMENT = "AVeryLongTemplateArgumentThatFillsTheWholeColumnBeforeTheFunctionsOwnNameIsReached";
const mangled = (name) => `_ZN4shop5TableI${ARGUMENT.length}${ARGUMENT}E${name.length}${name}Ev`;

export const wholeName = (name) => `shop::Table<${ARGUMENT}>::${name}()`;
export const THREADS = 43;
export const HOT_LINE = "hash(); /* a line that is much too long for the width of a phone, and still has to be read */";

const FILES = {
	"a/hash.h": `static inline __attribute__((always_inline)) void hash(void) {
	__asm__("in_hash%=: nop" :);
}`,
	"z/shop.c": `#include "../a/hash.h"
void insert(void) __asm__("${mangled("insert")}"), erase(void) __asm__("${mangled("erase")}");
void insert(void) {
	${HOT_LINE}
}
void erase(void) { hash(); }
void Zebra(void) {}
void rare(void) {}
void twin(void) {}
void serve(void) { __asm__("nop; in_serve: nop"); }`,
	"b/tool.c": "void twin(void) {}",
	"b/bare.c": "void bare(void) {}",
};

/** The samples of each function. All but those of the second binary are called by serve(). */
export const SAMPLES = { insert: 4900, erase: 1400, Zebra: 30, twin: 20, rare: 1, otherTwin: 10, bare: 5 };

/** Returns the arguments for pdx. */
export function writeShop() {
	const at = (name) => join(scratch, "hidden", name);
	for (const [name, text] of Object.entries(FILES)) {
		mkdirSync(dirname(at(name)), { recursive: true });
		writeFileSync(at(name), `${text}\n`);
	}
	execFileSync("gcc", ["-c", "-o", at("bare.o"), at("b/bare.c")]);
	const shop = linkProgram(at("z/shop"), at("z/shop.c"));
	const tool = linkProgram(at("b/tool"), at("b/tool.c"), at("bare.o"));
	// The labels would count as functions.
	execFileSync("strip", ["--wildcard", "--strip-symbol=in_*", at("z/shop")]);
	rmSync(at("b/tool.c"));
	const [insert, erase] = Object.keys(shop).filter((name) => name.startsWith("in_hash"))
		.map((name) => shop[name]).sort((a, b) => a - b);
	const addresses = { ...shop, insert, erase, otherTwin: tool.twin, bare: tool.bare };
	const records = [mapping(7, at("z/shop")), mapping(8, at("b/tool"))];
	for (let i = 0; i < THREADS - 1; i++) records.push(threadName(7, 100 + i, "shop"));
	let time = 0;
	for (const [name, count] of Object.entries(SAMPLES)) {
		for (let i = 0; i < count; i++) {
			time += 1e6;
			records.push(["otherTwin", "bare"].includes(name) ? sample({ pid: 8, time }, addresses[name])
				: sample({ pid: 7, tid: 100 + i % (THREADS - 1), time }, addresses[name], shop.in_serve));
		}
	}
	writeCapture(at("shop.data"), records);
	return [at("shop.data")];
}
