// Makes reports with the pdx under test, and opens them in headless Chromium.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const PATIENCE_MS = 60_000;

export const scratch = mkdtempSync(join(tmpdir(), "pdx-web-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

export function pdx(...words) {
	return execFileSync(resolve(process.env.PDX_BUILD ?? "build", "pdx"), words,
		{ encoding: "utf8", maxBuffer: 1 << 28, stdio: ["ignore", "pipe", "pipe"] });
}

/** Runs a command that a page suggests, as a reader would paste it. */
export function paste(command) {
	return execFileSync("sh", ["-c", command], { encoding: "utf8", stdio: ["ignore", "pipe", "pipe"],
		env: { ...process.env, PATH: `${resolve(process.env.PDX_BUILD ?? "build")}:${process.env.PATH}` } });
}

export function makeReport(...words) {
	const path = join(mkdtempSync(join(scratch, "report-")), "report.html");
	pdx("analyze", "--format", "html", "-o", path, ...words);
	return path;
}

export function launch() {
	const name = process.env.CHROMIUM ?? "chromium";
	const found = execFileSync("sh", ["-c", 'command -v "$0"', name], { encoding: "utf8" });
	return chromium.launch({
		executablePath: found.trim(),
		args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"],
		timeout: PATIENCE_MS,
	});
}

/** `complaints` gains each console message, error, dialog, and request for anything but the file. */
export async function openReport(browser, path, options = {}) {
	const url = pathToFileURL(path).href;
	const page = await browser.newPage(
		{ viewport: { width: 1280, height: 860 }, offline: true, ...options });
	const complaints = [];
	page.setDefaultTimeout(PATIENCE_MS);
	page.on("console", (message) => complaints.push(message.text()));
	page.on("pageerror", (error) => complaints.push(error.stack));
	page.on("request", (request) => request.url() === url || complaints.push(request.url()));
	page.on("dialog", (dialog) => complaints.push(dialog.message()) && dialog.dismiss());
	await page.goto(url);
	return { page, complaints };
}
