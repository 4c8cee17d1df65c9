// Finding one's way in the report and in the SVG flame graph.
import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { openReport, pdx, scratch } from "./browser.js";
import { HOSTILE, writeHostileCapture } from "./hostile.js";
import { GAME, RIPPLE, browser, card, columnOf, follow, frame, grouped, leave, link, numberIn } from "./reader.js";
import { openTab, rowsOf, shown, sum, useBrowser, visitTabs, withReport } from "./reader.js";
import { INSTANCES, writeInstances } from "./instances.js";
import { HOT_LINE, SAMPLES, THREADS, wholeName, writeShop } from "./shop.js";

const SHOP = writeShop();
const ALL = sum(Object.values(SAMPLES));
const INSERT = "shop::Table<…>::insert()";

const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const percent = (part, whole) => `${(100 * part / whole).toFixed(2)}%`;

/** Nothing of it is cut off at the side, or lies outside the window. */
const isLegible = (target) => target.evaluate((node) => {
	const { left, right } = node.getBoundingClientRect();
	return node.scrollWidth <= node.clientWidth + 1 && left >= 0 && right <= innerWidth && right - left > 250;
});

const isOnScreen = (target) => target.evaluate((node) => {
	const { x, y, width, height } = node.getBoundingClientRect();
	return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
});

async function withPicture(words, use, options = {}) {
	const path = join(scratch, "flame.svg");
	pdx("export", "-o", path, ...words);
	const { page, complaints } = await openReport(browser, path, options);
	const box = (name) => page.locator("g").filter({ hasText: RegExp(`^${name} \\(`) }).first().locator("rect");
	try {
		await use(page, box);
	} finally {
		await page.close();
		assert.deepEqual(complaints, []);
	}
}

describe("reading", () => {
	useBrowser();

	test("long names keep their end, and the focus shows all", () => withReport(SHOP, async (page) => {
		assert.match(pdx("analyze", ...SHOP), /shop::Table<…>::insert[^]*shop::Table<…>::erase/);
		assert.match(await card(page, "Hot functions").innerText(), /Table<…>::insert[^]*Table<…>::erase/);
		await openTab(page, "Functions");
		await page.getByRole("button", { name: "binary" }).focus();
		await page.keyboard.press("Tab");
		assert.equal(await page.locator(":focus").innerText(), INSERT);
		assert.equal(await page.locator("#whole-name").innerText(), wholeName("insert"));
		await leave(page, () => page.keyboard.press("Enter"));
		assert.ok(await page.locator("#whole-name").isHidden());
		assert.ok((await shown(page)).includes(wholeName("insert")));
	}));

	test("names that are shortened alike say how they differ", () => withReport(writeInstances(), async (page) => {
		const told = ["Cart, Apple", "Cart, Pear", "Allocator"].map((words) => `Box<…>::fill() for ${words}`);
		assert.match(await card(page, "Hot functions").innerText(), /Box<…>::fill for Cart, Pear/);
		await openTab(page, "Functions");
		assert.deepEqual(await columnOf(page, "function"), [...told, "allocate"]);
	}));

	test("a flame search puts template arguments last", () => withReport(writeInstances(), async (page) => {
		const all = sum(Object.values(INSTANCES));
		const search = async (words) => {
			await card(page, "Call stacks").getByRole("searchbox").fill(words);
			return page.locator(".matches").innerText();
		};
		assert.equal(await search("alloc"), `${percent(INSTANCES.allocate, all)} of all in 1 matching frame; ` +
			`${percent(INSTANCES.allocate + INSTANCES.other, all)} of all if template arguments count`);
		assert.equal(await search("pear"), `${percent(INSTANCES.pear, all)} of all in 1 matching frame`);
	}));

	for (const width of [400, 640]) {
		test(`code and the status line can be read at ${width} px`, () => withReport(SHOP, async (page) => {
			await frame(page, wholeName("insert").slice(0, -2)).hover();
			assert.ok(await isLegible(card(page, "Call stacks").locator(".status")));
			assert.ok(await isOnScreen(card(page, "Call stacks").locator(".status strong")));
			await follow(page, card(page, "Hot functions").getByRole("link").first());
			assert.ok(await isLegible(card(page, "Source lines").locator("td", { hasText: HOT_LINE })));
			assert.ok(await isLegible(card(page, "Instructions").locator("td", { hasText: "nop" })));
		}, { viewport: { width, height: 800 } }));

		test(`cells stand under their headings at ${width} px`, () => withReport(GAME, async (page) => {
			await visitTabs(page, async () => assert.deepEqual(await page.locator("td").evaluateAll((cells) =>
				cells.filter((cell) => cell.offsetWidth && cell.getBoundingClientRect().left !==
					cell.closest("table").rows[0].cells[cell.cellIndex].getBoundingClientRect().left)
					.map((cell) => cell.textContent)), []));
			const { x, width: room } = await card(page, "Kinds of guest instruction").locator("table").boundingBox();
			assert.ok(x + room < width);
		}, { viewport: { width, height: 800 } }));
	}

	test("a row takes one line where that fits the window", () => withReport(SHOP, async (page) => {
		await follow(page, card(page, "Hot functions").getByRole("link").first());
		const isOneLine = (title) => card(page, title).locator("tbody tr").first().evaluate(async ({ cells }) => {
			await new Promise(requestAnimationFrame);
			return new Set([...cells].map((cell) => cell.getBoundingClientRect().top)).size === 1;
		});
		assert.ok(await isOneLine("Source lines"));
		await page.setViewportSize({ width: 640, height: 800 });
		assert.ok(!await isOneLine("Source lines") && await isOneLine("Instructions"));
	}));

	test("Back returns to a table as it was", () => withReport(RIPPLE, async (page) => {
		await openTab(page, "Mix");
		const table = card(page, "Instructions, with counts");
		await press(table, "Show more");
		assert.equal(await page.locator(":focus").evaluate((row) => row.sectionRowIndex), 15);
		await press(table, "mnemonic");
		await table.getByRole("searchbox").fill("s");
		const last = table.getByRole("link").last();
		await last.scrollIntoViewIfNeeded();
		const state = async () => [await table.innerText(), await table.getByRole("searchbox").inputValue(),
			await page.evaluate(() => scrollY)];
		const before = await state();
		assert.ok(before[2] > 0);
		assert.ok(await table.locator("tbody tr").count() > 15);
		await follow(page, last);
		await leave(page, () => page.goBack());
		assert.deepEqual(await state(), before);
		await page.reload();
		assert.deepEqual(await state(), before);
	}, { viewport: { width: 1280, height: 500 } }));

	test("a frame leads to its namesakes, and Back keeps the zoom", () => withReport(SHOP, async (page) => {
		await openTab(page, "Flame graph");
		await page.getByRole("searchbox").fill("twin");
		await press(page, "Next match");
		const before = await shown(page);
		await leave(page, () => page.keyboard.press("Shift+C"));
		assert.deepEqual(await rowsOf(card(page, "Functions"), "binary", "samples"),
			[["shop", `${SAMPLES.twin}`], ["tool", `${SAMPLES.otherTwin}`]]);
		await leave(page, () => page.goBack());
		assert.equal(await shown(page), before);
		assert.equal(await page.getByRole("searchbox").inputValue(), "twin");
	}));

	test("a search finds frames that are too narrow to see", () => withReport(SHOP, async (page) => {
		await openTab(page, "Flame graph");
		await page.getByRole("searchbox").fill(" rare ");
		assert.match(await page.locator(".matches").innerText(), /in 1 matching frame; 1 out of view/);
		assert.equal(await page.locator(".hides").getAttribute("title"), "serve");
		await page.keyboard.press("Enter");
		await page.keyboard.press("n");
		assert.ok((await page.locator(".found").boundingBox()).width > 50);
		assert.ok((await page.locator(".matches").innerText()).startsWith(`${percent(1, ALL)} of all, and `));
		await page.getByRole("searchbox").fill("nowhere");
		assert.equal(await page.locator(".matches").innerText(), "No match");
	}));

	test("a line shows every function that it lies in", () => withReport(SHOP, async (page) => {
		await openTab(page, "Lines");
		await follow(page, link(page, "2"));
		assert.deepEqual(await rowsOf(card(page, "Functions"), "function", "samples"),
			[[INSERT, grouped(SAMPLES.insert)], ["shop::Table<…>::erase()", grouped(SAMPLES.erase)]]);
		assert.equal(sum((await columnOf(card(page, "Instructions"), "samples")).map(numberIn)),
			SAMPLES.insert + SAMPLES.erase);
	}));

	test("a function starts from its own lines, or says why not", () => withReport(SHOP, async (page) => {
		const open = async (name, nth = 0) => {
			await openTab(page, "Functions");
			await follow(page, page.getByRole("link", { name }).nth(nth));
			return shown(page);
		};
		assert.doesNotMatch(await open(INSERT), /missing/);
		assert.deepEqual((await rowsOf(card(page, "Source lines"), "file", "line", "source")).flat()
			.map((text) => text.trim()), ["shop.c", "4", HOT_LINE]);
		assert.deepEqual(await rowsOf(card(page, "Inlined lines"), "file", "line"), [["hash.h", "2"]]);
		await follow(page, link(card(page, "Source lines"), "4"));
		assert.deepEqual(await columnOf(card(page, "Instructions"), "samples"), [grouped(SAMPLES.insert)]);
		assert.match(await open("twin", 1), /Sources are missing: \S*tool\.c/);
		assert.equal(await card(page, "Source lines").getByRole("button", { name: "source" }).count(), 0);
		await openTab(page, "Lines");
		assert.match(await shown(page), /Sources are missing: \S*tool\.c\. /);
		assert.match(await open("bare"), /no line table was found for this code in tool/);
	}));

	test("tables search and sort by what they show", () => withReport(SHOP, async (page) => {
		await openTab(page, "Functions");
		await press(page, "function");
		assert.deepEqual((await columnOf(page, "function")).map((name) => name[0]), [..."brssttZ"]);
		await press(page, "binary");
		assert.deepEqual([...new Set(await columnOf(page, "binary"))], ["shop", "tool"]);
	}).then(() => withReport(RIPPLE, async (page) => {
		await openTab(page, "Lines");
		await page.getByRole("searchbox").fill("opt/demo");
		assert.deepEqual(await columnOf(page, "file"), []);
		await page.getByRole("searchbox").fill(" ripple.c ");
		assert.deepEqual([...new Set(await columnOf(page, "file"))], ["ripple.c"]);
	})));

	test("a timeline of many threads keeps its axis, and zooms", () => withReport(SHOP, async (page) => {
		await openTab(page, "Threads");
		assert.equal(await page.locator(".strip").count(), THREADS);
		const strip = page.locator(".strip").last();
		await strip.hover();
		assert.ok(await isOnScreen(page.locator(".axis")) && await isOnScreen(page.locator(".status")));
		const { x, y, width } = await strip.boundingBox();
		const secondsAt = async (part) => {
			await page.mouse.move(x + part * width, y + 5);
			return Number((await page.locator(".status").innerText()).match(/([\d.]+) s for --time/)[1]);
		};
		// There is a sample in each millisecond.
		const isNear = (seconds, part) => Math.abs(seconds - part * ALL / 1000) < 0.05;
		assert.ok(isNear(await secondsAt(0.5), 0.5));
		await page.mouse.down();
		await secondsAt(0.75);
		await page.mouse.up();
		assert.ok(isNear(await secondsAt(0.2), 0.55));
		await page.keyboard.press("Escape");
		assert.ok(isNear(await secondsAt(0.4), 0.4));
		await page.keyboard.press("+");
		assert.ok(isNear(await secondsAt(0.8), 0.6));
	}));

	test("the SVG zooms and searches", () => withPicture(SHOP, async (page, box) => {
		const width = async (name) =>
			Number(await box(name).getAttribute("width")) / Number(await box("all").getAttribute("width"));
		assert.ok(Math.abs(await width("Zebra") - SAMPLES.Zebra / ALL) < 1e-6);
		await box("Zebra").click();
		assert.equal(await width("Zebra"), 1);
		assert.equal(await box("twin").count(), 0);
		await page.keyboard.press("Escape");
		await page.keyboard.press("/");
		await page.keyboard.type("TABLE");
		assert.equal(await page.locator(".matches").textContent(),
			`${percent(SAMPLES.insert + SAMPLES.erase, ALL)} of all in 2 matching frames`);
		assert.deepEqual(await page.locator(".found text").allTextContents(),
			["shop::Table<…>::erase", wholeName("insert").slice(0, -2)]);
		await page.locator("input").fill("rare");
		await page.getByText("Next match").click();
		assert.ok(await width("rare") > 0.05);
	}));

	test("the SVG reads without scripts, from the top", () => withPicture(SHOP, async (page, box) => {
		const [all, serve] = [await box("all").boundingBox(), await box("serve").boundingBox()];
		assert.ok(all.y < 80 && all.y < serve.y);
		assert.ok(await page.locator("text", { hasText: "shop::Table<…>::erase" }).isVisible());
		assert.equal(await page.locator("input").count(), 0);
	}, { javaScriptEnabled: false }));

	test("names stay text in the SVG", () => withPicture(writeHostileCapture(), async (page) => {
		await page.locator("input").fill("onclick");
		await page.getByText("Next match").click();
		assert.equal(await page.locator(".status strong").textContent(), HOSTILE.symbol);
		assert.equal(await page.locator("u").count(), 0);
	}));
});
