#include "arch/arm64/statement.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"

enum { LEAST_SCALABLE_WIDTH = 128, REGISTERS = 32 };

/* Of the letter in d0 or v0.2d. 0 for any other. */
static uint8_t width_of(char letter)
{
	static const char letters[] = "bhsdq";
	const char *found = letter ? strchr(letters, letter) : NULL;

	return found ? (uint8_t)(8 << (found - letters)) : 0;
}

/* The number in a name such as v12, or -1. */
static int register_number(const char *name, size_t length)
{
	size_t digits = strspn(name + 1, "0123456789");

	return digits && 1 + digits == length ? (int)strtol(name + 1, NULL, 10) : -1;
}

/* Reads "s0", "v0.4s", "v0.s", "z0.s", "z0", "za0h.s" and the like. False for other words. */
static bool read_register(const char *name, size_t length, struct pdx_a64_register *reg)
{
	bool numbered = register_number(name, length) >= 0;
	unsigned long lanes = 0;

	*reg = (struct pdx_a64_register){ .count = 1, .width = LEAST_SCALABLE_WIDTH };
	if (name[length] == '.') {
		char *letter;

		lanes = strtoul(name + length + 1, &letter, 10);
		reg->element_width = width_of(*letter);
	}
	if (*name == 'z') {
		reg->kind = numbered ? PDX_VECTOR_SVE : PDX_VECTOR_SME;
		return numbered || name[1] == 'a' || name[1] == 't';
	}
	if (*name == 'q') {
		reg->kind = PDX_VECTOR_NEON128;
	} else if (*name == 'v' && lanes) {
		reg->width = (uint16_t)(lanes * reg->element_width);
		reg->kind = reg->width > 64 ? PDX_VECTOR_NEON128 : PDX_VECTOR_NEON64;
	} else if (*name == 'v') {
		reg->width = reg->element_width;
	} else {
		reg->width = reg->element_width = width_of(*name);
	}
	return numbered && reg->width;
}

struct pdx_a64_statement pdx_a64_parse(const char *mnemonic, const char *operands)
{
	struct pdx_a64_statement statement = { .mnemonic = mnemonic };
	struct pdx_a64_register *list = NULL, reg;
	bool in_list = false;
	int first_number = 0;

	for (const char *at = operands; *at;) {
		size_t length = strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_");

		if (!length) {
			/* An index follows its register at once, and an address is an operand. */
			statement.has_address |= *at == '[' && (at == operands || at[-1] == ' ');
			in_list = *at == '{' || (in_list && *at != '}');
			list = in_list ? list : NULL;
			at++;
			continue;
		}
		if (*at == 'p' && isdigit((unsigned char)at[at[1] == 'n' ? 2 : 1])) {
			statement.has_predicate = true;
		} else if (read_register(at, length, &reg)) {
			int number = register_number(at, length);

			if (statement.has_address) {
				statement.has_vector_address = true;
			} else if (list) { /* "{ z0.s, z8.s }" or "{ z0.s - z3.s }" */
				list->count = (uint8_t)(at[-2] == '-' ? (number - first_number +
									 REGISTERS) % REGISTERS +
										1
								      : list->count + 1);
			} else if (statement.register_count < PDX_A64_MOST_REGISTERS) {
				list = in_list ? &statement.registers[statement.register_count]
					       : NULL;
				statement.registers[statement.register_count++] = reg;
				first_number = number;
			}
		}
		at += length;
	}
	return statement;
}
