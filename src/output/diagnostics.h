/* Diagnostics in words, and in JSON: formats/diagnostics.md. */
#ifndef PDX_OUTPUT_DIAGNOSTICS_H
#define PDX_OUTPUT_DIAGNOSTICS_H

#include "base/diagnostics.h"
#include "output/json.h"

enum pdx_diagnostic_part {
	PDX_WORD_ORIGIN = 1 << 0,  /* "FILE: offset 0x108: " */
	PDX_WORD_PROBLEM = 1 << 1, /* the wording */
	PDX_WORD_REMEDY = 1 << 2,  /* "; " and the remedy, or the remedy if it is the only part */
	PDX_WORD_ALL = PDX_WORD_ORIGIN | PDX_WORD_PROBLEM | PDX_WORD_REMEDY,
};

/* These parts of the sentence, unescaped. NULL if memory ran out. */
const char *pdx_diagnostic_words(const struct pdx_diagnostic *diagnostic, unsigned parts,
				 struct pdx_arena *arena);

/* Such as "samples_lost". Returns name. */
enum { PDX_DIAGNOSTIC_NAME_SIZE = 48 };
const char *pdx_diagnostic_name(enum pdx_diagnostic_code code, char name[PDX_DIAGNOSTIC_NAME_SIZE]);

/* False if no code has this name. */
bool pdx_diagnostic_named(const char *name, enum pdx_diagnostic_code *code);

/* Whether it says what part of a profile stayed unresolved. */
bool pdx_diagnostic_is_gap(const struct pdx_diagnostic *diagnostic);

/* How to shorten a list for people. */
struct pdx_digest {
	size_t first, end;	 /* the indices to take */
	enum pdx_severity least; /* leave out what matters less */
	size_t most_gaps; /* sum up further ones, and long series of one code; 0 to keep all */
	bool keep_small;  /* else gaps under 0.1% are summed up with those */
};

enum { PDX_USUAL_GAPS = 4 };

/* Fills an empty list. */
void pdx_diagnostics_digest(const struct pdx_diagnostics *diags, struct pdx_digest how,
			    struct pdx_diagnostics *digest);

/* Writes the member "diagnostics". */
void pdx_json_diagnostics(struct pdx_json *json, const struct pdx_diagnostics *diags);

#endif
