// Numbers and names as text.

const FALSE_BRACKETS = /\(anonymous namespace\)|operator(?:<=>|<<|>>|<|>|\(\))|->|[<>()]/g;

/** @param {number} number */
export function grouped(number) {
	return number.toLocaleString("en-US");
}

/**
 * Rounding never claims none or all.
 * @param {number} share
 */
export function percent(share) {
	if (share > 0 && share < 0.00005) return "<0.01%";
	if (share >= 0.99995 && share < 1 - 1e-12) return ">99.99%";
	return `${(100 * share).toFixed(2)}%`;
}

/**
 * @param {string} name
 * @param {string} pair Of brackets, which are emptied where they follow a word.
 */
function elide(name, [open, close]) {
	let [result, from, depth] = ["", 0, 0];
	for (const { 0: token, index } of name.matchAll(FALSE_BRACKETS)) {
		if (token === open && depth) depth++;
		else if (token === open && index && name[index - 1] !== "." && name[index + 1] !== close) {
			result += `${name.slice(from, index + 1)}…`;
			depth = 1;
		} else if (token === close && depth && !--depth) from = index;
	}
	return depth ? name : result + name.slice(from);
}

/**
 * Drops template arguments, parameters and outer scopes until it fits, as ../name.c does. What is
 * left may still be too long.
 * @param {string} name
 * @param {number} most Characters.
 */
export function shortName(name, most) {
	for (const pair of ["<>", "()"]) if (name.length > most) name = elide(name, pair);
	while (name.length > most && name.includes("::")) name = `…${name.slice(name.indexOf("::") + 2)}`;
	return name;
}

/**
 * The same, but its end is cut if need be. The mark for its scopes then makes room for a letter.
 * @param {string} name
 * @param {number} most
 */
export function clippedName(name, most) {
	const short = shortName(name, most);
	const letters = [...short.length > most ? short.replace(/^…/, "") : short];
	return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : letters.join("");
}

/** @param {string} name */
export function withoutTemplateArguments(name) {
	return elide(name, "<>");
}

/**
 * For each name that is shortened to the same as another, the words that tell it apart.
 * @param {Iterable<string>} names
 * @param {number} most
 */
export function distinctions(names, most) {
	/** @typedef {{name: string, words: string[]}} Parsed */
	/** @type {Map<string, string>} */
	const result = new Map();
	/** @type {<Item>(items: Iterable<Item>, keyOf: (item: Item) => string) => Map<string, Item[]>} */
	const groupBy = (items, keyOf) => {
		const groups = new Map();
		for (const item of items) {
			const key = keyOf(item);
			(groups.get(key) ?? groups.set(key, []).get(key)).push(item);
		}
		return groups;
	};
	/** @type {(group: Parsed[], told: string[]) => void} */
	const split = (group, told) => {
		const [{ words: first }] = group;
		const at = [...first, ""].findIndex((word, i) => group.some(({ words }) => (words[i] ?? "") !== word));
		if (at < 0) for (const { name } of group) result.set(name, told.filter(Boolean).join(", "));
		else for (const [word, part] of groupBy(group, ({ words }) => words[at] ?? "")) {
			split(part, [...told, word.replace(/.*::/, "")]);
		}
	};
	for (const alike of groupBy(new Set(names), (name) => shortName(name, most)).values()) {
		if (alike.length > 1) split(alike.map((name) => ({ name, words: name.match(/[\w:#]+[*&]*/g) ?? [] })), []);
	}
	return result;
}
