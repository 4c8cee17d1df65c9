// What a reader does with a report. Every test also fails on a console message or a request.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before } from "node:test";
import { launch, makeReport, openReport, pdx } from "./browser.js";

export const FRACTAL = ["--symfs", "test-data/samples/symfs", "test-data/samples/fractal.data"];
export const RIPPLE = ["--symfs", "test-data/pt/symfs", "test-data/pt/ripple.data"];
export const GAME = ["--symfs", "test-data/lifted/symfs", "test-data/lifted/game-pt.data"];
export const TRACES = join(process.env.SHARED ?? "../shared", "pt");

export let browser;

/** Call it in each suite. */
export function useBrowser() {
	before(async () => {
		browser = await launch();
	});
	after(() => browser.close());
}

export async function withReport(words, use, options = {}) {
	const path = makeReport(...words);
	const { page, complaints } = await openReport(browser, path, options);
	try {
		await use(page, path);
	} finally {
		await page.close();
		assert.deepEqual(complaints, []);
	}
}

export const json = (...words) => JSON.parse(pdx(...words, "--format", "json"));
export const grouped = (count) => count.toLocaleString("en-US");
export const twoDecimals = (number) =>
	number.toLocaleString("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const numberIn = (text) => Number(text.replaceAll(",", ""));
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const card = (page, name) => page.getByRole("region", { name, exact: true });
export const link = (within, name) => within.getByRole("link", { name, exact: true }).first();
export const frame = (page, name) => page.locator(".flame").getByTitle(name, { exact: true }).first();
export const shown = (page) => page.locator("main").innerText();

/** Does something that leads to another view, and waits until that is there. */
export async function leave(page, act) {
	const old = await page.locator(".cards").elementHandle();
	await act();
	await page.waitForFunction((node) => !node.isConnected, old);
}

export const follow = (page, target) => leave(page, () => target.click());
export const openTab = (page, name) => follow(page, link(page.locator("nav"), name));

/** Returns the text of each view. */
export async function visitTabs(page, check = () => {}) {
	const texts = {};
	for (const name of await page.locator("nav a:visible").allInnerTexts()) {
		await openTab(page, name);
		await check();
		texts[name] = await shown(page);
		assert.doesNotMatch(texts[name], /\b(NaN|undefined|null|false)\b|\[object/);
	}
	return texts;
}

/** Every row of a card's table, as the texts under the given headings. */
export async function rowsOf(within, ...names) {
	const more = within.getByRole("button", { name: "Show more" });
	while (await more.isVisible()) await more.click();
	const headings = await within.locator("th").allTextContents();
	const rows = await within.locator("tbody tr").evaluateAll((nodes) =>
		nodes.map((row) => [...row.cells].map((cell) => cell.textContent)));
	for (const name of names) assert.ok(headings.includes(name), `${name} among ${headings}`);
	return rows.map((cells) => names.map((name) => cells[headings.indexOf(name)]));
}

export const columnOf = async (within, name) => (await rowsOf(within, name)).flat();
export const expected = (rows, key) => rows.map((row) => [String(row[key]), grouped(row.count)]);

export function tsvSum(path, name) {
	const [names, ...rows] = readFileSync(path, "utf8").trim().split("\n").map((line) => line.split("\t"));
	return sum(rows.map((cells) => Number(cells[names.indexOf(name)])));
}

/** The samples that perf script found in stacks with such a frame. */
export function samplesUnder(pattern) {
	const lines = readFileSync("test-data/samples/fractal.folded", "utf8").trim().split("\n");
	return sum(lines.filter((line) => pattern.test(line)).map((line) => Number(line.split(" ")[1])));
}
