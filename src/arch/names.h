/* Tables of mnemonics. Private to this folder. */
#ifndef PDX_ARCH_NAMES_H
#define PDX_ARCH_NAMES_H

#include <stdbool.h>
#include <string.h>

/* `names` are separated by spaces, and a final * stands for any ending. */
static inline bool pdx_is_among(const char *names, const char *name)
{
	for (const char *next = name;; names++) {
		if (*names == '*' || (!*next && (*names == ' ' || !*names)))
			return true;
		if (*names == *next++)
			continue;
		if (!(names = strchr(names, ' ')))
			return false;
		next = name;
	}
}

#endif
