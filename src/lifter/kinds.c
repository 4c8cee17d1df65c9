#include <fnmatch.h>
#include <stdio.h>

#include "lifter/lifter.h"

static bool fits(const struct pdx_kind_rule *rule, const char *mnemonic, const char *operands)
{
	for (size_t i = 0; i < rule->mnemonics.count; i++)
		if (fnmatch(rule->mnemonics.items[i], mnemonic, FNM_CASEFOLD) == 0)
			return !rule->operands ||
			       fnmatch(rule->operands, operands, FNM_CASEFOLD) == 0;
	return false;
}

const char *pdx_guest_kind(const struct pdx_guest *guest, const char *mnemonic,
			   const char *operands, char other[PDX_KIND_SIZE])
{
	char word[32];

	while (operands[0] && pdx_names_contain(guest->prefixes, mnemonic)) {
		size_t length = strcspn(operands, " \t");

		snprintf(word, sizeof(word), "%.*s", (int)length, operands);
		mnemonic = word;
		operands += length + strspn(operands + length, " \t");
	}
	for (size_t i = 0; i < guest->rule_count; i++) {
		if (!fits(&guest->rules[i], mnemonic, operands))
			continue;
		if (guest->rules[i].kind)
			return guest->rules[i].kind;
		break;
	}
	snprintf(other, PDX_KIND_SIZE, "other: %s", mnemonic);
	return other;
}
