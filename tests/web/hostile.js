// A copy of test-data/samples in which every kind of name tries to be markup.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratch } from "./browser.js";

const FROM = "test-data/samples";

/** As they should be shown. */
export const HOSTILE = {
	input: "<u>{{data}}&amp;.data",
	thread: "</script>\\x1b\\xff\\u202e",
	binary: "/opt/demo/<u>'\"&#",
	symbol: "</script><u/onclick=alert(1)>?a=b&c#%zz+<!--",
	oddSymbol: "__proto__",
	source: "</template></script><u>text</u><script>alert(1)</script>",
};

function replaced(bytes, before, after) {
	return Buffer.from(bytes.toString("latin1").replaceAll(before, () => after), "latin1");
}

/** Returns the arguments for pdx. */
export function writeHostileCapture() {
	const symfs = join(scratch, "symfs");
	const source = join(symfs, "opt/demo/src/fractal.c");
	const input = join(scratch, HOSTILE.input);
	let capture = readFileSync(join(FROM, "fractal.data"));

	// Each name keeps its length, so that the records stay as they are.
	capture = replaced(capture, "summarise\0\0\0\0\0", "</script>\x1b\xff\xe2\x80\xae");
	writeFileSync(input, replaced(capture, "/opt/demo/fractal", HOSTILE.binary));
	mkdirSync(dirname(source), { recursive: true });
	execFileSync("objcopy", ["--redefine-sym", `draw_row=${HOSTILE.symbol}`, "--redefine-sym",
		`checksum=${HOSTILE.oddSymbol}`, join(FROM, "symfs/opt/demo/fractal"), join(symfs, HOSTILE.binary)]);
	writeFileSync(source, `${HOSTILE.source}\n`.repeat(200));
	return ["--symfs", symfs, input];
}
