// Shows the view that the address names, so that Back works and a place can be linked to.
import { baseName, report } from "./data.js";
import { addressOf, element, onKeys } from "./dom.js";
import { revisit, stored } from "./memory.js";
import { applicableViews } from "./views.js";

const views = applicableViews();
const tabs = new Map(views.filter(({ tab }) => !tab).map(({ name, title }, i) =>
	[name, element("a", { href: addressOf(name), "aria-keyshortcuts": String(i + 1) }, title)]));

/** @param {string} id */
function part(id) {
	const node = document.getElementById(id);
	if (!node) throw new Error(`the page has no #${id}`);
	return node;
}

function showView() {
	const [name, query] = location.hash.slice(1).split("?");
	const view = views.find((candidate) => candidate.name === name) ?? views[0];
	const cards = view.build(Object.fromEntries(new URLSearchParams(query)));
	for (const tab of tabs.values()) tab.removeAttribute("aria-current");
	tabs.get(view.tab ?? view.name)?.setAttribute("aria-current", "page");
	part("view").replaceChildren(element("div", { class: "cards" }, ...cards));
}

/** @param {boolean} dark */
function setTheme(dark) {
	document.documentElement.dataset.theme = dark ? "dark" : "light";
	part("theme").textContent = dark ? "Light theme" : "Dark theme";
}

function startTheme() {
	const system = matchMedia("(prefers-color-scheme: dark)");
	system.addEventListener("change", () => setTheme(system.matches));
	part("theme").addEventListener("click", () => {
		setTheme(document.documentElement.dataset.theme !== "dark");
		stored("theme", document.documentElement.dataset.theme);
	});
	setTheme(stored("theme") ? stored("theme") === "dark" : system.matches);
}

function showWholeName() {
	const name = document.activeElement?.getAttribute("data-whole");
	part("whole-name").textContent = name ?? "";
	part("whole-name").hidden = !name;
}

part("tabs").append(...tabs.values());
part("input").textContent = baseName(report.input);
part("input").title = report.input;
part("last-tab").textContent = String(tabs.size);
part("tabs").hidden = part("tab-keys").hidden = tabs.size < 2;
part("version").textContent = `Made by pdx ${report.version}`;
onKeys(document.body, {
	...Object.fromEntries([...tabs.values()].map((tab, i) => [i + 1, () => tab.click()])),
	"/": () => document.querySelector("input")?.focus(),
	t: () => part("theme").click(),
});
addEventListener("hashchange", () => {
	revisit(showView);
	part("view").focus({ preventScroll: true });
});
addEventListener("focusin", showWholeName);
addEventListener("focusout", showWholeName);
startTheme();
revisit(showView);
