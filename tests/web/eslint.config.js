// Run from the top of the tree, as web.mk does.
import css from "@eslint/css";
import js from "@eslint/js";
import html from "@html-eslint/eslint-plugin";
import globals from "globals";

const scriptRules = {
	...js.configs.recommended.rules,
	"eqeqeq": "error",
	"max-len": ["error", { code: 120, tabWidth: 4 }],
	"no-eval": "error",
	"no-shadow": "error",
	"no-var": "error",
	"prefer-const": "error",
};

// Names from a capture must never be parsed as markup.
const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "write"];

export default [
	{
		files: ["src/export/html/web/*.js", "src/output/web/*.js"],
		languageOptions: { globals: globals.browser },
		rules: {
			...scriptRules,
			"no-restricted-properties": ["error", ...markup.map((property) => ({ property }))],
			// src/output/script.c joins the scripts by dropping the lines that start with "import".
			"object-curly-newline": ["error", { ImportDeclaration: "never" }],
		},
	},
	{
		files: ["tests/web/*.js"],
		languageOptions: { globals: { ...globals.node, ...globals.browser } },
		rules: scriptRules,
	},
	{
		files: ["src/export/html/web/*.css"],
		language: "css/css",
		...css.configs.recommended,
		rules: { ...css.configs.recommended.rules, "css/use-baseline": ["error", { available: 2023 }] },
	},
	{
		files: ["src/export/html/web/*.html"],
		...html.configs["flat/recommended"],
		rules: {
			...html.configs["flat/recommended"].rules,
			"@html-eslint/attrs-newline": "off",
			"@html-eslint/element-newline": "off",
			"@html-eslint/indent": "off",
			"@html-eslint/no-inline-styles": "error",
			"@html-eslint/require-button-type": "error",
		},
	},
];
