#include "base/notes.h"

#include <stdio.h>

enum { MOST_NOTES = 10000 };

static bool keep(struct pdx_notes *notes, enum pdx_note_level level, const char *text)
{
	size_t known = pdx_strings_count(&notes->texts);
	const char *interned = known < MOST_NOTES ? pdx_intern(&notes->texts, text) : NULL;

	return interned && (pdx_interned_number(interned) < known ||
			    pdx_vec_push(&notes->list, (struct pdx_note){ level, interned }));
}

void pdx_note(struct pdx_notes *notes, enum pdx_note_level level, const char *format, ...)
{
	va_list args;
	char *text;

	notes->partial |= level == PDX_NOTE_LOSS;
	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	notes->omitted += !text || !keep(notes, level, text);
	free(text);
}

void pdx_notes_append(struct pdx_notes *notes, const struct pdx_notes *more)
{
	pdx_vec_each (note, &more->list)
		notes->omitted += !keep(notes, note->level, note->text);
	notes->omitted += more->omitted;
	notes->partial |= more->partial;
}

void pdx_notes_fini(struct pdx_notes *notes)
{
	pdx_vec_fini(&notes->list);
	pdx_strings_fini(&notes->texts);
	*notes = (struct pdx_notes){ 0 };
}
