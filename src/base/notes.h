/*
 * What a user should know about a result. The library collects notes; commands print them.
 * A zeroed list is empty. Not thread-safe.
 */
#ifndef PDX_BASE_NOTES_H
#define PDX_BASE_NOTES_H

#include <stdbool.h>

#include "base/strings.h"
#include "base/vec.h"

enum pdx_note_level {
	PDX_NOTE_DETAIL,  /* shown under -v */
	PDX_NOTE_INFO,	  /* a choice made for the user; hidden by -q */
	PDX_NOTE_WARNING, /* a doubt about a result that is complete */
	PDX_NOTE_LOSS,	  /* the result is partial, which --strict turns into a failure */
};

struct pdx_note {
	enum pdx_note_level level;
	const char *text;
};

struct pdx_notes {
	PDX_VEC(struct pdx_note) list;
	struct pdx_strings texts;
	size_t omitted; /* notes past the limit, or for which memory ran out */
	bool partial;	/* there was a PDX_NOTE_LOSS, kept or not */
};

/* Adds a sentence, unless the list has it already. Never fails. */
PDX_PRINTF(3, 4)
void pdx_note(struct pdx_notes *notes, enum pdx_note_level level, const char *format, ...);

void pdx_notes_append(struct pdx_notes *notes, const struct pdx_notes *more);
void pdx_notes_fini(struct pdx_notes *notes);

#endif
