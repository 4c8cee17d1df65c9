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
