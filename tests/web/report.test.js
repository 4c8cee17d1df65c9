// Uses reports as a reader would.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { paste, pdx, scratch } from "./browser.js";
import { HOSTILE, writeHostileCapture } from "./hostile.js";
import { writeRuntimeCalls } from "./lifted.js";
import { FRACTAL, GAME, RIPPLE, TRACES, card, columnOf, expected, follow, frame, grouped, json } from "./reader.js";
import { leave, link, numberIn, openTab, rowsOf, samplesUnder, shown, sum, tsvSum } from "./reader.js";
import { twoDecimals, useBrowser, visitTabs, withReport } from "./reader.js";

describe("the HTML report", () => {
	useBrowser();

	test("opens on the overview and its trust", () => withReport(FRACTAL, async (page) => {
		const { trust } = json("analyze", ...FRACTAL);
		const text = await card(page, "How far to trust it").innerText();
		assert.ok(trust.length > 2);
		for (const statement of trust) assert.ok(text.includes(statement.text), statement.text);
		assert.equal(await page.locator(".tiles strong").first().innerText(), grouped(samplesUnder(/./)));
		assert.deepEqual(Object.keys(await visitTabs(page)),
			["Overview", "Mix", "Flame graph", "Functions", "Lines", "Threads", "Loops"]);
	}));

	for (const [words, unit] of [[FRACTAL, "samples"], [RIPPLE, "instructions"]]) {
		test(`tables of ${unit} equal the JSON`, () => withReport(words, async (page) => {
			const by = (key) => expected(json("mix", "--by", key, ...words).rows, key);
			await openTab(page, "Mix");
			assert.deepEqual(await rowsOf(card(page, "Instructions, with counts"), "mnemonic", unit),
				by("mnemonic"));
			assert.deepEqual(await rowsOf(card(page, "ISA extensions, with counts"), "ISA", unit), by("isa"));
			await openTab(page, "Functions");
			assert.deepEqual(await rowsOf(card(page, "Functions"), "function", unit), by("symbol"));
			await openTab(page, "Lines");
			assert.deepEqual(await rowsOf(card(page, "Hot lines"), "line", unit),
				expected(json("lines", ...words).rows, "line"));
		}));
	}

	for (const [chart, key, value] of [["ISA extensions", "isa", "FMA"], ["Instructions", "mnemonic", "add"]]) {
		test(`leads from ${value} to functions, lines and instructions`, () => withReport(RIPPLE, async (page) => {
			const by = (keys) => json("mix", "--by", `${key},${keys}`, ...RIPPLE).rows
				.filter((row) => row[key] === value);
			const [{ symbol }] = by("symbol");
			const within = (name) => expected(by(`symbol,${name}`).filter((row) => row.symbol === symbol), name);
			const table = async (title, name) => (await rowsOf(card(page, title), name, "instructions")).sort();

			await follow(page, link(card(page, chart), value));
			assert.deepEqual(await table("Functions", "function"), expected(by("symbol"), "symbol").sort());
			await follow(page, link(page, symbol));
			assert.deepEqual(await table("Source lines", "line"), expected(by("symbol,outer_line")
				.filter((row) => row.symbol === symbol), "outer_line").sort());
			assert.deepEqual(await table("Instructions", "address"), within("address").sort());

			await follow(page, link(page, "Show the whole function"));
			assert.equal(await card(page, "Instructions").locator(".marked").count(), within("address").length);
			await leave(page, () => page.goBack());
			await leave(page, () => page.goBack());
			assert.equal(await page.locator("h1").innerText(), `Functions that use ${value}`);
		}));
	}

	test("leads from a line to its instructions", () => withReport(FRACTAL, async (page) => {
		const source = readFileSync("test-data/samples/symfs/opt/demo/src/fractal.c", "utf8").split("\n");
		const [{ line, count }] = json("lines", ...FRACTAL).rows;
		await openTab(page, "Lines");
		await follow(page, link(page, String(line)));
		assert.equal(await page.locator(".lead code").innerText(), source[line - 1].trim());
		assert.equal(sum((await columnOf(card(page, "Instructions"), "samples")).map(numberIn)), count);
	}));

	test("tables sort and search", () => withReport(RIPPLE, async (page) => {
		await openTab(page, "Mix");
		const table = card(page, "Instructions, with counts");
		const names = (await columnOf(table, "mnemonic")).sort();
		await table.getByRole("button", { name: "mnemonic" }).click();
		assert.deepEqual(await columnOf(table, "mnemonic"), names);
		await table.getByRole("button", { name: "mnemonic" }).click();
		assert.deepEqual(await columnOf(table, "mnemonic"), [...names].reverse());
		await table.getByRole("button", { name: "instructions" }).click();
		const counts = (await columnOf(table, "instructions")).map(numberIn);
		assert.deepEqual(counts, [...counts].sort((a, b) => b - a));
		await table.getByRole("searchbox").fill("MOV");
		assert.deepEqual((await columnOf(table, "mnemonic")).sort(), names.filter((name) => /mov/.test(name)));
	}));

	test("the flame graph zooms and searches", () => withReport(FRACTAL, async (page) => {
		const share = samplesUnder(/hash_tree/) / samplesUnder(/./);
		const width = async (name) =>
			(await frame(page, name).boundingBox()).width / (await frame(page, "all").boundingBox()).width;
		await openTab(page, "Flame graph");
		assert.ok(Math.abs(await width("hash_tree") - share) < 0.002);
		await frame(page, "hash_tree").click();
		assert.equal(await width("hash_tree"), 1);
		assert.equal(await frame(page, "draw_row").count(), 0);
		await page.getByRole("button", { name: "Reset zoom" }).click();
		await frame(page, "draw_row").hover();
		assert.match(await page.locator(".status").innerText(), RegExp(` ${samplesUnder(/draw_row/)} samples`));

		// hash_tree calls itself, and must count once.
		await page.getByRole("searchbox").fill("HASH");
		assert.match(await page.locator(".matches").innerText(), RegExp(`^${(100 * share).toFixed(2)}% of all in`));
		assert.equal(await page.locator(".found").first().getAttribute("title"), "hash_tree");
		await follow(page, link(page, "Instruction mix"));
		assert.ok(await frame(page, "FMA").isVisible());
	}));

	test("the timeline has each thread's time on a CPU", () => withReport(FRACTAL, async (page) => {
		const { rows } = json("analyze", ...FRACTAL).sections.threads;
		await openTab(page, "Threads");
		assert.deepEqual(await page.locator(".lane-name").allInnerTexts(),
			rows.map(({ comm, tid }) => `${comm} ${tid}`));
		assert.deepEqual(await page.locator(".lanes .number").allInnerTexts(),
			rows.map((row) => `${Number((row.on_cpu / 1e6).toPrecision(4))} ms`));
		await page.locator(".strip").last().hover();
		assert.match(await page.locator(".status").innerText(), /^summarise at 12\d\.?\d* ms .*on a CPU for/);
	}));

	test("works from the keyboard alone", () => withReport(FRACTAL, async (page) => {
		const press = async (...keys) => {
			for (const key of keys) await page.keyboard.press(key);
		};
		await leave(page, () => press("3"));
		await press("/", "t", "Tab", "Tab", "Tab", "ArrowDown", "ArrowRight", "Enter");
		assert.equal(await page.getByRole("searchbox").inputValue(), "t");
		assert.equal(await frame(page, "draw_row").count(), 0);
		await press("Escape", ...Array(5).fill("ArrowDown"));
		await leave(page, () => press("c"));
		assert.equal(await page.locator("h1").innerText(), "draw_row");
		await leave(page, () => press("Tab", "Enter"));
		assert.match(await shown(page), /Showing only AVX\b/);
		await leave(page, () => press("6"));
		await press("Tab", "Tab", "Tab", "Tab", "ArrowDown", "End");
		assert.match(await page.locator(".status").innerText(), /^summarise at 25/);
	}));

	test("follows the system's theme, and switches", () => withReport(FRACTAL, async (page) => {
		const isDark = () => page.evaluate(() =>
			Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)) < 128);
		assert.ok(await isDark());
		await page.getByRole("button", { name: "Light theme" }).click();
		assert.ok(!await isDark());
		await page.reload();
		assert.ok(!await isDark());
		await page.keyboard.press("t");
		assert.ok(await isDark());
	}, { colorScheme: "dark" }));

	test("fits a narrow screen", () => withReport(RIPPLE, (page) => visitTabs(page, async () =>
		assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth))),
	{ viewport: { width: 420, height: 800 } }));

	test("lifted code, with its expansion", () => withReport(GAME, async (page) => {
		const lifted = json("lifted", ...GAME);
		await openTab(page, "Lifted");
		for (const [title, list, key] of [["Guest instructions", "mnemonics", "mnemonic"],
			["Hot guest addresses", "addresses", "address"]]) {
			assert.deepEqual(await rowsOf(card(page, title), key, "instructions", "executions", "expansion"),
				lifted[list].map(({ name, count, executions }) => [name, grouped(count),
					executions ? grouped(executions) : "", executions ? twoDecimals(count / executions) : ""]));
		}
	}));

	test("lifted code leads from a guest instruction to its host code", () => withReport(GAME, async (page) => {
		const { host } = json("lifted", "--annotate", ...GAME).addresses.find(({ name }) => name === "0x0040104c");
		await openTab(page, "Lifted");
		await follow(page, link(card(page, "Guest instructions"), "call"));
		for (const text of await columnOf(card(page, "Guest addresses"), "instruction")) assert.match(text, /^call /);
		await follow(page, link(page, "0x0040104c"));
		assert.match(await shown(page), /0x0040104c: call 0x401061[^]*over 1,024 executions/);
		assert.deepEqual(await rowsOf(card(page, "Host instructions"), "address", "instruction", "helper"),
			host.map(({ address, instruction, helper }) => [address, instruction, helper ?? ""]));
		await follow(page, link(page, host[0].address));
		assert.equal(await page.locator("h1").innerText(), "sub_00401044");
		assert.match(await card(page, "Instructions").locator(".marked").innerText(), RegExp(host[0].address));
	}));

	for (const top of ["0", "2"]) {
		test(`no link of lifted code leads to an empty page, with --top ${top}`, () =>
			withReport([...GAME, "--top", top], async (page) => {
				await openTab(page, "Lifted");
				assert.ok(await link(card(page, "Outside lifted code"), "(runtime) mix_sound").isVisible());
				const targets = await page.locator("main a").evaluateAll((nodes) => nodes.map(({ hash }) => hash));
				for (const hash of new Set(targets)) {
					await leave(page, () => page.evaluate((to) => { location.hash = to; }, hash));
					assert.ok(await page.locator("main tbody tr").count(), hash);
					assert.doesNotMatch(await shown(page), /\b(NaN|undefined|null|false)\b/);
				}
			}));
	}

	test("lifted code shows the runtime that a guest instruction calls", () =>
		withReport(writeRuntimeCalls(3), async (page) => {
			await openTab(page, "Lifted");
			await follow(page, link(card(page, "Calls of the runtime"), "0x00001000"));
			assert.deepEqual(await rowsOf(card(page, "Calls of the runtime"), "callee", "samples"), [["bus", "3"]]);
			await follow(page, link(page, "bus"));
			assert.equal(await page.locator("h1").innerText(), "bus");
		}));

	test("bandwidth", () => {
		// Each count is a line of 64 bytes: 10 MiB in one second, then 60 MiB in three.
		const log = join(scratch, "stat.csv");
		writeFileSync(log, "1.0,163840,,umc_cas_cmd.rd\n4.0,983040,,umc_cas_cmd.rd\n" +
			"4.0,<u>job-7,131072,,OCR_READ_DRAM\n");
		return withReport([log], async (page) => {
			assert.deepEqual(await rowsOf(card(page, "Memory bandwidth"), "MiB", "mean MiB/s", "peak MiB/s"),
				[["70.00", "17.50", "20.00"]]);
			assert.deepEqual(await columnOf(card(page, "Mean bandwidth by task"), "name"), ["<u>job"]);
			assert.ok(await page.locator(".plot svg").isVisible());
			await page.getByText("As a table").click();
			assert.deepEqual(await card(page, "Bandwidth over time").locator("tbody td").allInnerTexts(),
				["0.00", "1.00", "10.00", "1.00", "4.00", "20.00"]);
		});
	});

	test("communication", () => {
		const trace = "test-data/fuzz/pincomm/every-record";
		return withReport([trace], async (page) => {
			const flows = card(page, "Bytes passed between functions");
			const lines = pdx("comm", "--groupby", "s", "--format", "csv", trace).trim().split("\n");
			assert.deepEqual((await columnOf(flows, "bytes")).map(numberIn).sort(),
				lines.map((line) => Number(line.split(",").pop())).sort());
			assert.equal(await flows.locator(".flows path").count(), lines.length);
			assert.match(await flows.innerText(),
				/Grouped by function, over all threads, as by\s+pdx comm --groupby s/);
			assert.deepEqual(paste(`${await flows.locator(".command").innerText()} --format csv`).trim().split("\n"),
				lines);
		});
	});

	test("a saved profile", () => {
		const saved = join(scratch, "saved");
		pdx("batch", ...FRACTAL, "-o", saved);
		const name = readdirSync(saved).find((file) => file.endsWith(".pdx"));
		return withReport([join(saved, name)], async (page) => {
			assert.match((await visitTabs(page)).Overview, /a saved profile holds no times/);
			await openTab(page, "Functions");
			await follow(page, link(page, "draw_row"));
			assert.equal(sum((await columnOf(card(page, "Instructions"), "samples")).map(numberIn)),
				samplesUnder(/draw_row/));
		});
	});

	test("a bundle", () => {
		const bundle = join(scratch, "run.tar.zst");
		pdx("pack", ...FRACTAL, "--sources", "-o", bundle);
		return withReport([bundle], async (page) => {
			const texts = await visitTabs(page);
			assert.match(texts["Flame graph"], /hash_tree/);
			assert.match(texts.Lines, /steps -= x \* x/);
		});
	});

	test("nothing resolved", () => withReport(["--symfs", join(scratch, "void"), FRACTAL[2]], async (page) => {
		assert.match((await visitTabs(page)).Overview, /Loss\s+100% of the samples are \[unknown\]/);
		await openTab(page, "Overview");
		assert.equal(await page.locator(".loss").count(), 1);
		assert.ok((await card(page, "Hot functions").boundingBox()).y < (await page.locator(".loss").boundingBox()).y);
		await page.getByRole("button", { name: /loss.*how far to trust it/ }).click();
		assert.equal(await page.locator(":focus h2").innerText(), "How far to trust it");
		await openTab(page, "Functions");
		const rows = await rowsOf(card(page, "Functions"), "function", "samples");
		for (const [name] of rows) assert.match(name, / \(file offset 0x[0-9a-f]+\)$/);
		assert.equal(sum(rows.map(([, count]) => numberIn(count))), samplesUnder(/./));
		await follow(page, link(page, rows[0][0]));
		assert.deepEqual(await columnOf(card(page, "Instructions"), "samples"), [rows[0][1]]);
	}));

	test("nothing selected", () => withReport([...FRACTAL, "--comms", "nobody"], async (page) => {
		assert.match(await card(page, "What was recorded").innerText(), /Processor/);
		assert.equal(await page.locator(".flame").count(), 0);
	}));

	test("--top says what it cut", () => withReport([...RIPPLE, "--top", "1"], async (page) => {
		const texts = await visitTabs(page);
		assert.match(texts.Mix, /leaves out \d+ smaller rows/);
		assert.doesNotMatch(texts.Overview, /x86-64-v1/);
	}));

	test("a suggested command shows the rows that were cut, under the same filter", () => {
		const words = [...GAME, "--where", "function=sub_*"];
		const { addresses } = json("lifted", "--top", "0", ...words);
		return withReport([...words, "--top", "1"], async (page) => {
			for (const [tab, title, names] of [
				["Mix", "Instructions, with counts", json("mix", ...words).rows.map((row) => row.mnemonic)],
				["Lifted", "Hot guest addresses", addresses.map((row) => row.name)],
			]) {
				await openTab(page, tab);
				const text = paste(await card(page, title).locator(".command").innerText());
				assert.ok(names.length > 25, title);
				for (const name of names) assert.ok(text.includes(name), name);
			}
			await follow(page, card(page, "Hot guest addresses").getByRole("link", { name: /^sub_/ }));
			assert.match(paste(await card(page, "Guest addresses").locator(".command").innerText()), /0x0040/);
			await visitTabs(page, async () => {
				for (const command of new Set(await page.locator(".command").allInnerTexts())) {
					assert.doesNotMatch(paste(command), /mix_sound/, command);
				}
			});
		});
	});

	test("a nameless function has a page with its code", () => {
		const root = join(scratch, "stripped");
		cpSync(RIPPLE[1], root, { recursive: true });
		execFileSync("strip", [join(root, "opt/demo/ripple")]);
		const words = ["--symfs", root, RIPPLE[2]];
		const [hottest] = json("mix", "--by", "function", ...words).rows;
		assert.match(hottest.function, /^ripple\+0x/);
		return withReport(words, async (page) => {
			await follow(page, link(card(page, "Hot functions"), hottest.function));
			assert.equal(await page.locator("h1").innerText(), hottest.function);
			assert.equal(sum((await columnOf(card(page, "Instructions"), "instructions")).map(numberIn)),
				hottest.count);
			assert.match(paste(await card(page, "With its callees").locator(".command").innerText()), /Callers/);
		});
	});

	test("names stay text", () => withReport(writeHostileCapture(), async (page) => {
		const hasNoMarkup = async () => {
			assert.equal(await page.locator("u").count(), 0);
			assert.equal(await page.locator("script").count(), 2);
		};
		const texts = await visitTabs(page, hasNoMarkup);
		assert.ok((await page.title()).includes(HOSTILE.input));
		for (const [view, name] of [["Overview", "input"], ["Threads", "thread"], ["Flame graph", "thread"],
			["Flame graph", "symbol"], ["Lines", "source"]]) {
			assert.ok(texts[view].includes(HOSTILE[name]), `${name} in ${view}`);
		}
		for (const [symbol, pattern] of [[HOSTILE.symbol, /draw_row/], [HOSTILE.oddSymbol, /checksum/]]) {
			await openTab(page, "Functions");
			await follow(page, link(page, symbol));
			await hasNoMarkup();
			assert.equal(await page.locator("h1").innerText(), symbol);
			assert.ok((await shown(page)).includes(`${HOSTILE.binary}: ${samplesUnder(pattern)} samples`));
			assert.equal((await columnOf(card(page, "Source lines"), "source"))[0], HOSTILE.source);
		}
	}));

	for (const name of ["sqlite", "lua", "zstd", "nbody", "multi"].map((program) => `${program}-large`)) {
		const packed = join(TRACES, `${name}.data.zst`);
		if (!existsSync(packed)) console.log(`*** SKIPPED: the size of the report of ${name} ***`);
		test(`${name} stays under 5 MB`, { skip: !existsSync(packed) }, () => {
			const capture = join(scratch, "large.data");
			const total = tsvSum(join(TRACES, `${name}.truth.tsv`), "instructions");
			rmSync(capture, { force: true });
			execFileSync("zstd", ["-qd", packed, "-o", capture]);
			return withReport(["--symfs", join(TRACES, "symfs"), capture], async (page, path) => {
				assert.ok(statSync(path).size < 5_000_000);
				assert.ok((await card(page, "Call stacks").innerText()).includes(`${grouped(total)} instructions`));
				if (statSync(path).size > 4_500_000) {
					assert.match(await card(page, "Left out of this file").innerText(), /Single instructions: \d/);
				}
				await visitTabs(page);
				await openTab(page, "Functions");
				const functions = await rowsOf(card(page, "Functions"), "function", "instructions");
				assert.equal(sum(functions.map(([, count]) => numberIn(count))), total);

				// Whatever is missing from a function's code is named, to the last instruction.
				const [symbol, count] = functions.find(([text], i) => i > functions.length / 2 && text[0] !== "[");
				await follow(page, page.locator("tbody tr").filter({ has: page.getByText(count, { exact: true }) })
					.getByRole("link", { name: symbol, exact: true }).first());
				const code = card(page, "Instructions");
				const [, missing = "0"] = (await code.innerText()).match(/small rows with ([\d,]+)/) ?? [];
				assert.equal(sum([missing, ...await columnOf(code, "instructions")].map(numberIn)), numberIn(count));
				if (missing === "0") return;
				const word = /^[\w.@]+$/.test(symbol) ? symbol : `'${symbol}'`;
				assert.ok((await code.locator(".command").innerText()).startsWith(`pdx annotate ${word} --symfs `));
			});
		});
	}
});
