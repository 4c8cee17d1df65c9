// What the report shares with pdx calls, pdx loops and other metrics.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { paste, pdx } from "./browser.js";
import { FRACTAL, RIPPLE, card, follow, frame, grouped, json, link, openTab, rowsOf } from "./reader.js";
import { TRACES, columnOf, leave, numberIn } from "./reader.js";
import { samplesUnder, shown, sum, twoDecimals, useBrowser, withReport } from "./reader.js";
import { writeWaits } from "./waits.js";

const MULTI = ["--symfs", join(TRACES, "symfs"), join(TRACES, "multi.data")];

describe("other metrics", () => {
	useBrowser();

	test("callers and callees agree with perf's stacks", () => withReport(FRACTAL, async (page) => {
		await follow(page, link(card(page, "Hot functions"), "draw_row"));
		const calls = String(samplesUnder(/;draw;draw_row/));
		assert.deepEqual(await rowsOf(card(page, "Callers"), "symbol", "samples"), [["draw", calls]]);
		await follow(page, link(card(page, "Callers"), "draw"));
		assert.deepEqual((await rowsOf(card(page, "Callees"), "symbol", "samples"))[0], ["draw_row", calls]);
		assert.match(await card(page, "With its callees").innerText(), RegExp(`${samplesUnder(/;draw[; ]/)} samples`));
	}));

	test("loops are those of pdx loops, and lead to their code", () => withReport(RIPPLE, async (page) => {
		const { rows } = json("loops", ...RIPPLE);
		await openTab(page, "Loops");
		const table = card(page, "Hot loops");
		assert.deepEqual((await rowsOf(table, "symbol", "trips")).sort(),
			rows.map(({ symbol, trips }) => [symbol, trips === null ? "" : twoDecimals(trips)]).sort());
		assert.deepEqual((await rowsOf(table, "arithmetic"))[0], ["packed ymm f32"]);
		await follow(page, link(table, `ripple.c:${rows[0].line}`));
		assert.match(await card(page, "Instructions").locator(".marked").innerText(), RegExp(rows[0].address));
	}));

	test("packed instructions lead to their functions", () => withReport(RIPPLE, async (page) => {
		const rows = json("mix", "--by", "simd,function", ...RIPPLE).rows.filter(({ simd }) => simd === "packed");
		await openTab(page, "Mix");
		await follow(page, link(card(page, "Vectorisation"), "packed"));
		assert.deepEqual(await rowsOf(card(page, "Functions"), "function", "instructions"),
			rows.map((row) => [row.function, grouped(row.count)]));
	}));

	test("functions and stacks by another metric", () => withReport(RIPPLE, async (page) => {
		const [{ symbol, calls }] = json("mix", "--by", "symbol", "--metrics", "calls", ...RIPPLE).rows;
		await openTab(page, "Functions");
		await follow(page, link(page, "By calls"));
		assert.deepEqual((await rowsOf(card(page, "Most called"), "function", "calls"))[0], [symbol, grouped(calls)]);

		const stacks = pdx("export", "--metrics", "time", ...RIPPLE).trim().split("\n");
		const timeIn = (name) =>
			sum(stacks.filter((line) => line.includes(name)).map((line) => +line.split(" ").pop()));
		await openTab(page, "Flame graph");
		await follow(page, link(page, "Time on the CPU"));
		await page.getByRole("searchbox").fill("step_wave");
		assert.ok((await page.locator(".matches").innerText())
			.startsWith(`${(100 * timeIn("step_wave") / timeIn("")).toFixed(2)}% of all`));
	}));

	test("under a filter, the command of a slow call still finds its binary", () =>
		withReport([...RIPPLE, "--tid", "4101"], async (page) => {
			await follow(page, link(card(page, "Hot functions"), "step_wave"));
			const [[command]] = await rowsOf(card(page, "The slowest calls"), "listed by");
			assert.match(paste(command), /step_wave/);
		}));

	test("the slowest calls of the hottest function", () => withReport(RIPPLE, async (page) => {
		const { slowest, durations } = json("calls", "step_wave", ...RIPPLE);
		await follow(page, link(card(page, "Hot functions"), "step_wave"));
		const table = card(page, "The slowest calls");
		assert.match(await table.innerText(), RegExp(`Of ${durations.calls} outermost calls`));
		assert.deepEqual(await rowsOf(table, "listed by"),
			slowest.slice(0, 10).map(({ command }) => [command]));
		await follow(page, card(page, "Callers").getByRole("link").first());
		const caller = await page.locator("h1").innerText();
		assert.match(await table.innerText(), /times only the calls of step_wave/);
		assert.match(paste(await table.locator(".command").innerText()), RegExp(`${caller}\\n[^]*The slowest calls`));
	}));

	for (const [name, words, functions, skip] of [["a trace", RIPPLE, 5, false],
		["a trace with tail calls", MULTI, 8, !existsSync(MULTI[2])]]) {
		if (skip) console.log(`*** SKIPPED: the calls in ${name} ***`);
		test(`the calls in ${name} are those of pdx calls`, { skip }, () => withReport(words, async (page) => {
			let tailCalls = 0;
			for (const { symbol } of json("mix", "--by", "symbol", ...words).rows.slice(0, functions)) {
				const { callers, callees, function: { calls } } = json("calls", symbol, ...words);
				await leave(page, () => page.evaluate((to) => { location.hash = `calls?symbol=${to}`; }, symbol));
				assert.ok((await card(page, "With its callees").innerText()).includes(`in ${grouped(calls)} call`));
				for (const [title, rows] of [["Callers", callers], ["Callees", callees]]) {
					if (!rows.length) continue;
					assert.deepEqual((await rowsOf(card(page, title), "symbol", "instructions", "calls")).sort(),
						rows.map((row) => [row.symbol, grouped(row.count), grouped(row.calls)]).sort());
					const tails = sum(rows.map((row) => row.tail_calls));
					if (!tails) continue;
					assert.equal(sum((await columnOf(card(page, title), "tail calls")).map(numberIn)), tails);
					tailCalls += tails;
				}
			}
			assert.ok(words === RIPPLE || tailCalls > 0);
		}));
	}

	test("a filter by code leaves the calls uncounted", () =>
		withReport([...RIPPLE, "--symbols", "step_wave"], async (page) => {
			await follow(page, link(card(page, "Hot functions"), "step_wave"));
			assert.match(await card(page, "Callers").innerText(), /instructions/);
			assert.doesNotMatch(await shown(page), /\bcalls?\b/);
		}));

	test("time off the CPU", () => withReport(writeWaits(), async (page) => {
		await openTab(page, "Threads");
		await follow(page, link(page, "Where they waited"));
		await frame(page, "nap").hover();
		assert.equal(await page.locator(".status").innerText(), "75.00% 300 ms: nap");
	}));
});
