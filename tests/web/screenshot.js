// Remakes the picture in the docs. usage: node tests/web/screenshot.js docs/report.png
import { launch, makeReport, openReport } from "./browser.js";

const browser = await launch();
const report = makeReport("--symfs", "test-data/pt/symfs", "test-data/pt/ripple.data");
const { page } = await openReport(browser, report, { viewport: { width: 1180, height: 860 } });
await page.screenshot({ path: process.argv[2], fullPage: true });
await browser.close();
