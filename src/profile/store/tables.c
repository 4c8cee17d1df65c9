#include "profile/store/tables.h"

#include "arch/insn.h"
#include "base/number.h"
#include "output/diagnostics.h"

#define FIELD(field) \
	.name = #field, .offset = offsetof(OWNER, field), .size = sizeof(((OWNER *)0)->field)
#define NAME(field) FIELD(field), .kind = PDX_SAVED_TEXT
#define TEXT(field) NAME(field), .optional = true
#define NUMBER(field, largest) FIELD(field), .most = (largest)
#define ROW(field, of) FIELD(field), .kind = PDX_SAVED_ROW, .table = (of)

/*
 * These lists are the format. A new version may add columns and tables, and changes nothing else.
 */
_Static_assert(PDX_BINARY_VERIFIED == 0 && PDX_BINARY_UNVERIFIED == 1 && PDX_BINARY_REFUSED == 2 &&
		       PDX_BINARY_MISSING == 3 && PDX_SEVERITY_WARNING == 2 &&
		       PDX_SEVERITY_LOSS == 3 && PDX_INSN_JUMP == 1 && PDX_INSN_VMENTRY == 14 &&
		       PDX_WAIT_PREEMPTED == 1 && PDX_WAIT_ANY == 5,
	       "saved profiles hold these values");

enum { CAPTURE_RUNS = 25 };
#define OWNER struct pdx_profile_capture
static const struct pdx_saved_column capture_columns[] = {
	{ NAME(name), .detail = PDX_DETAIL_CAPTURE },
	{ TEXT(arch) },
	{ NUMBER(samples, UINT64_MAX) },
	{ NUMBER(lost_samples, UINT64_MAX) },
	{ NUMBER(lost_records, UINT64_MAX) },
	{ NUMBER(throttles, UINT64_MAX) },
	{ NUMBER(damaged_records, UINT64_MAX) },
	{ NUMBER(unread_bytes, UINT64_MAX) },
	{ NUMBER(trace_bytes, UINT64_MAX) },
	{ NUMBER(trace_truncations, UINT64_MAX) },
	{ NUMBER(trace.overflows, UINT64_MAX) },
	{ NUMBER(trace.errors, UINT64_MAX) },
	{ NUMBER(trace.missing_code, UINT64_MAX) },
	{ NUMBER(trace.skipped_bytes, UINT64_MAX) },
	{ NUMBER(waits.no_stack.count, UINT64_MAX), .since = 2 },
	{ NUMBER(waits.no_stack.weight, UINT64_MAX), .since = 2 },
	{ NUMBER(waits.outlasting.count, UINT64_MAX), .since = 2 },
	{ NUMBER(waits.outlasting.weight, UINT64_MAX), .since = 2 },
	{ NUMBER(waits.no_return.count, UINT64_MAX), .since = 2 },
	{ NUMBER(waits.no_return.weight, UINT64_MAX), .since = 2 },
	{ NUMBER(waits.over_loss.count, UINT64_MAX), .since = 2 },
	{ NUMBER(waits.over_loss.weight, UINT64_MAX), .since = 2 },
	{ NUMBER(waits.untimed.count, UINT64_MAX), .since = 2 },
	{ NUMBER(waits.untimed.weight, UINT64_MAX), .since = 2 },
	{ NUMBER(waits.no_start, UINT64_MAX), .since = 2 },
	[CAPTURE_RUNS] = { NUMBER(runs, UINT64_MAX), .since = 2, .before = 1 },
};
#undef OWNER

/* The sentence stands in for a code that the reader does not know, and version 1 has only that. */
struct saved_note {
	const char *capture, *text, *code;
	struct pdx_diagnostic diagnostic;
};

#define OWNER struct saved_note
static const struct pdx_saved_column note_columns[] = {
	{ NAME(capture) },
	{ NUMBER(diagnostic.severity, PDX_SEVERITY_LOSS) },
	{ NAME(text) },
	{ TEXT(code), .since = 2 },
	{ TEXT(diagnostic.input), .since = 2 },
	{ NUMBER(diagnostic.offset, UINT64_MAX), .since = 2 },
	{ NUMBER(diagnostic.line, UINT64_MAX), .since = 2 },
	{ TEXT(diagnostic.subject), .since = 2 },
	{ NUMBER(diagnostic.amount, UINT64_MAX), .since = 2 },
	{ NUMBER(diagnostic.total, UINT64_MAX), .since = 2 },
	{ TEXT(diagnostic.unit), .since = 2 },
	{ TEXT(diagnostic.detail), .since = 2 },
	{ TEXT(diagnostic.remedy), .since = 2 },
};
#undef OWNER

#define OWNER struct pdx_profile_binary
static const struct pdx_saved_column binary_columns[] = {
	{ TEXT(dso) },
	{ TEXT(build_id) },
	{ NUMBER(state, PDX_BINARY_MISSING) },
	{ TEXT(problem) },
	{ TEXT(remedy) },
	{ TEXT(debug_problem) },
	{ NUMBER(lacks_code, 1) },
	{ NUMBER(lacks_symbols, 1) },
};
#undef OWNER

/* The position keeps a capture's events in their order, which chooses the default one. */
enum { EVENT_POSITION = 1 };
#define OWNER struct pdx_profile_event
static const struct pdx_saved_column event_columns[] = {
	{ NAME(capture), .detail = PDX_DETAIL_CAPTURE },
	[EVENT_POSITION] = { "position", .most = UINT32_MAX },
	{ NAME(name) },
	{ NUMBER(traced, 1) },
	{ NUMBER(has_edges, 1), .since = 2 },
	{ NUMBER(offers, PDX_OFFER(PDX_QUANTITIES) - 1), .since = 2 },
};
#undef OWNER

#define OWNER struct pdx_context
static const struct pdx_saved_column context_columns[] = {
	{ ROW(event, PDX_SAVED_EVENTS) },
	{ NUMBER(pid, UINT32_MAX), .detail = PDX_DETAIL_PID },
	{ NUMBER(tid, UINT32_MAX), .detail = PDX_DETAIL_TID },
	{ TEXT(comm), .detail = PDX_DETAIL_COMM },
	{ NUMBER(cpu, UINT32_MAX), .detail = PDX_DETAIL_CPU },
	{ NUMBER(wait, PDX_WAIT_ANY), .since = 2 },
	{ NUMBER(quantity, PDX_QUANTITIES - 1), .since = 2 },
};
#undef OWNER

/* An inline chain is a list through `outer`. Sorting by depth puts the outer frames first. */
enum { FRAME_DEPTH, FRAME_OUTER = 4 };
#define OWNER struct pdx_frame
static const struct pdx_saved_column frame_columns[] = {
	[FRAME_DEPTH] = { "depth", .most = PDX_MOST_FRAMES },
	{ TEXT(file) },
	{ TEXT(function) },
	{ NUMBER(line, UINT32_MAX) },
	[FRAME_OUTER] = { "outer", .kind = PDX_SAVED_ROW, .optional = true,
			  .table = PDX_SAVED_FRAMES },
};
#undef OWNER

enum { SITE_FRAME = 13 };
#define OWNER struct pdx_site
static const struct pdx_saved_column site_columns[] = {
	{ TEXT(dso) },
	{ TEXT(build_id) },
	{ NUMBER(address, UINT64_MAX) },
	{ NUMBER(has_address, 1) },
	{ NUMBER(kernel, 1) },
	{ TEXT(symbol) },
	{ NUMBER(symbol_start, UINT64_MAX) },
	{ TEXT(insn) },
	{ TEXT(mnemonic) },
	{ TEXT(category) },
	{ TEXT(isa) },
	{ NUMBER(vectors, PDX_ALL_VECTORS) },
	{ NUMBER(level, PDX_LEVELS - 1) },
	[SITE_FRAME] = { "frame", .kind = PDX_SAVED_ROW, .optional = true,
			 .table = PDX_SAVED_FRAMES },
	{ TEXT(function), .since = 2 },
	{ NUMBER(simd.form, PDX_SIMD_PACKED), .since = 2 },
	{ NUMBER(simd.element, PDX_ELEMENTS - 1), .since = 2 },
	{ NUMBER(simd.flops, UINT16_MAX), .since = 2 },
};
#undef OWNER

_Static_assert(PDX_COUNT(capture_columns) <= PDX_SAVED_MOST_COLUMNS &&
		       PDX_COUNT(site_columns) <= PDX_SAVED_MOST_COLUMNS,
	       "the widest tables must fit");

#define OWNER struct pdx_entry
static const struct pdx_saved_column entry_columns[] = {
	{ ROW(context, PDX_SAVED_CONTEXTS) },
	{ ROW(site, PDX_SAVED_SITES) },
	{ NUMBER(count, UINT64_MAX) },
	{ NUMBER(weight, UINT64_MAX) },
};
#undef OWNER

#define OWNER struct pdx_profile_edge
static const struct pdx_saved_column edge_columns[] = {
	{ ROW(context, PDX_SAVED_CONTEXTS), .since = 2 },
	{ ROW(from, PDX_SAVED_SITES), .since = 2 },
	{ ROW(to, PDX_SAVED_SITES), .since = 2 },
	{ NUMBER(kind, PDX_INSN_VMENTRY), .since = 2 },
	{ NUMBER(count, UINT64_MAX), .since = 2 },
};
#undef OWNER

#define LAYOUT(name, columns, amounts) \
	name, columns, PDX_COUNT(columns), PDX_COUNT(columns) - (amounts)

static const struct pdx_saved_layout layouts[PDX_SAVED_TABLES] = {
	[PDX_SAVED_CAPTURES] = { LAYOUT("captures", capture_columns, 24) },
	[PDX_SAVED_NOTES] = { LAYOUT("notes", note_columns, 0) },
	[PDX_SAVED_BINARIES] = { LAYOUT("binaries", binary_columns, 0) },
	[PDX_SAVED_EVENTS] = { LAYOUT("events", event_columns, 0) },
	[PDX_SAVED_CONTEXTS] = { LAYOUT("contexts", context_columns, 0) },
	[PDX_SAVED_FRAMES] = { LAYOUT("frames", frame_columns, 0) },
	[PDX_SAVED_SITES] = { LAYOUT("sites", site_columns, 0) },
	[PDX_SAVED_ENTRIES] = { LAYOUT("entries", entry_columns, 2) },
	[PDX_SAVED_EDGES] = { LAYOUT("edges", edge_columns, 1) },
};

const struct pdx_saved_layout *pdx_saved_layout(enum pdx_saved_table table)
{
	return &layouts[table];
}

static uint64_t load_number(const uint8_t *field, size_t size)
{
	return size == 8   ? pdx_load64(field)
	       : size == 4 ? pdx_load32(field)
	       : size == 2 ? pdx_load16(field)
			   : *field;
}

static void store_number(uint8_t *field, size_t size, uint64_t word)
{
	uint32_t half = (uint32_t)word;
	uint16_t quarter = (uint16_t)word;

	if (size == 8)
		memcpy(field, &word, size);
	else if (size == 4)
		memcpy(field, &half, size);
	else if (size == 2)
		memcpy(field, &quarter, size);
	else
		*field = (uint8_t)word;
}

static bool word_of_text(struct pdx_saved_tables *tables, const char *text, uint64_t *word)
{
	const char *interned = text ? pdx_intern(&tables->strings, text) : NULL;

	*word = interned ? pdx_interned_number(interned) + 1ULL : 0;
	return interned || !text;
}

static const char *text_of_word(const struct pdx_saved_tables *tables, uint64_t word)
{
	return word ? pdx_strings_at(&tables->strings, word - 1) : NULL;
}

/* Returns the new row, with zeros where the struct has no field. NULL if memory ran out. */
static uint64_t *add_row(struct pdx_saved_tables *tables, enum pdx_saved_table table,
			 const void *item)
{
	const struct pdx_saved_layout *layout = &layouts[table];
	pdx_words *words = &tables->words[table];

	if (!pdx_vec_reserve(words, words->count + layout->width))
		return NULL;

	uint64_t *row = words->items + words->count;

	words->count += layout->width;
	for (size_t i = 0; i < layout->width; i++) {
		const struct pdx_saved_column *column = &layout->columns[i];
		const uint8_t *field = (const uint8_t *)item + column->offset;

		if (!column->size)
			row[i] = 0;
		else if (column->kind != PDX_SAVED_TEXT)
			row[i] = load_number(field, column->size) + (column->kind == PDX_SAVED_ROW);
		else if (!word_of_text(tables, *(const char *const *)(const void *)field, &row[i]))
			return NULL;
	}
	return row;
}

static const uint64_t *row_at(const struct pdx_saved_tables *tables, enum pdx_saved_table table,
			      size_t index)
{
	return tables->words[table].items + index * layouts[table].width;
}

static void fill_item(const struct pdx_saved_tables *tables, enum pdx_saved_table table,
		      size_t index, void *item)
{
	const struct pdx_saved_layout *layout = &layouts[table];
	const uint64_t *row = row_at(tables, table, index);

	for (size_t i = 0; i < layout->width; i++) {
		const struct pdx_saved_column *column = &layout->columns[i];
		uint8_t *field = (uint8_t *)item + column->offset;

		if (!column->size)
			continue;
		if (column->kind == PDX_SAVED_TEXT)
			*(const char **)(void *)field = text_of_word(tables, row[i]);
		else
			store_number(field, column->size, row[i] - (column->kind == PDX_SAVED_ROW));
	}
}

static bool add_rows(struct pdx_saved_tables *tables, enum pdx_saved_table table, const void *items,
		     size_t count, size_t size)
{
	for (size_t i = 0; i < count; i++)
		if (!add_row(tables, table, (const char *)items + i * size))
			return false;
	return true;
}

#define ADD_ROWS(tables, table, vec) \
	add_rows(tables, table, (vec)->items, (vec)->count, sizeof(*(vec)->items))

static bool add_capture(struct pdx_saved_tables *tables, const struct pdx_profile_capture *capture)
{
	uint64_t *row = add_row(tables, PDX_SAVED_CAPTURES, capture);

	if (row)
		row[CAPTURE_RUNS] = 1;
	return row;
}

static bool add_events(struct pdx_saved_tables *tables, const struct pdx_profile *profile)
{
	for (size_t i = 0; i < profile->events.count; i++) {
		uint64_t *row = add_row(tables, PDX_SAVED_EVENTS, &profile->events.items[i]);

		if (!row)
			return false;
		row[EVENT_POSITION] = i;
	}
	return true;
}

static bool add_sites(struct pdx_saved_tables *tables, const struct pdx_profile *profile)
{
	pdx_vec_each (site, &profile->sites) {
		uint64_t chain = 0, *row;

		for (uint32_t depth = 1; depth <= site->frame_count; depth++) {
			row = add_row(tables, PDX_SAVED_FRAMES,
				      &profile->frames.items[site->first_frame + site->frame_count -
							     depth]);
			if (!row)
				return false;
			row[FRAME_DEPTH] = depth;
			row[FRAME_OUTER] = chain;
			chain = pdx_saved_rows(tables, PDX_SAVED_FRAMES);
		}
		row = add_row(tables, PDX_SAVED_SITES, site);
		if (!row)
			return false;
		row[SITE_FRAME] = chain;
	}
	return true;
}

static bool add_notes(struct pdx_saved_tables *tables, const char *capture,
		      const struct pdx_diagnostics *diags)
{
	PDX_CLEANUP(pdx_arena_fini) struct pdx_arena arena = { 0 };
	char name[PDX_DIAGNOSTIC_NAME_SIZE];

	pdx_diagnostics_each (diagnostic, diags) {
		struct saved_note note = { capture,
					   pdx_diagnostic_words(diagnostic, PDX_WORD_ALL, &arena),
					   pdx_diagnostic_name(diagnostic->code, name),
					   *diagnostic };

		if (diagnostic->severity >= PDX_SEVERITY_WARNING &&
		    (!note.text || !add_row(tables, PDX_SAVED_NOTES, &note)))
			return false;
	}
	return true;
}

enum pdx_status pdx_saved_from_profile(struct pdx_saved_tables *tables,
				       const struct pdx_profile *profile,
				       const struct pdx_diagnostics *diags, struct pdx_error *err)
{
	if (profile->captures.count != 1)
		return pdx_fail(err, PDX_USAGE, "only the profile of one capture can be saved");
	if (add_capture(tables, profile->captures.items) &&
	    add_notes(tables, profile->captures.items[0].name, diags) &&
	    ADD_ROWS(tables, PDX_SAVED_BINARIES, &profile->binaries) &&
	    add_events(tables, profile) &&
	    ADD_ROWS(tables, PDX_SAVED_CONTEXTS, &profile->contexts) &&
	    add_sites(tables, profile) && ADD_ROWS(tables, PDX_SAVED_ENTRIES, &profile->entries) &&
	    ADD_ROWS(tables, PDX_SAVED_EDGES, &profile->edges))
		return PDX_OK;
	return pdx_fail_memory(err);
}

/* Returns a zeroed array with the fields that the table has, or NULL if memory ran out. */
static void *take_rows(const struct pdx_saved_tables *tables, enum pdx_saved_table table,
		       size_t size, size_t *count, size_t *capacity)
{
	size_t rows = pdx_saved_rows(tables, table);
	char *items = calloc(rows + 1, size);

	if (!items)
		return NULL;
	for (size_t i = 0; i < rows; i++)
		fill_item(tables, table, i, items + i * size);
	*count = *capacity = rows;
	return items;
}

#define TAKE_ROWS(tables, table, vec) \
	((vec)->items = \
		 take_rows(tables, table, sizeof(*(vec)->items), &(vec)->count, &(vec)->capacity))

static uint64_t chain_depth(const struct pdx_saved_tables *tables, uint64_t frame)
{
	return frame ? row_at(tables, PDX_SAVED_FRAMES, frame - 1)[FRAME_DEPTH] : 0;
}

enum pdx_status pdx_saved_check_chains(const struct pdx_saved_tables *tables, struct pdx_error *err)
{
	for (uint64_t frame = 1; frame <= pdx_saved_rows(tables, PDX_SAVED_FRAMES); frame++) {
		uint64_t outer = row_at(tables, PDX_SAVED_FRAMES, frame - 1)[FRAME_OUTER];

		if (chain_depth(tables, frame) != chain_depth(tables, outer) + 1)
			return pdx_fail(err, PDX_MALFORMED,
					"is damaged: row %s of its frames has a wrong depth",
					PDX_GROUPED(frame));
	}
	return PDX_OK;
}

static enum pdx_status take_chain(const struct pdx_saved_tables *tables, uint64_t chain,
				  struct pdx_profile *profile, struct pdx_error *err)
{
	for (uint64_t outer; chain; chain = outer) {
		struct pdx_frame frame = { 0 };

		outer = row_at(tables, PDX_SAVED_FRAMES, chain - 1)[FRAME_OUTER];
		if (profile->frames.count == PDX_SAVED_MOST_FRAMES)
			return pdx_fail(err, PDX_TOO_LARGE, "holds more than %s inline frames",
					PDX_GROUPED(PDX_SAVED_MOST_FRAMES));
		fill_item(tables, PDX_SAVED_FRAMES, chain - 1, &frame);
		if (!pdx_vec_push(&profile->frames, frame))
			return pdx_fail_memory(err);
	}
	return PDX_OK;
}

/* Sites with the same inline chain share its frames. ends[chain] is 0 until it has been taken. */
static enum pdx_status take_chains(const struct pdx_saved_tables *tables, uint32_t *ends,
				   struct pdx_profile *profile, struct pdx_error *err)
{
	for (size_t i = 0; i < profile->sites.count; i++) {
		struct pdx_site *site = &profile->sites.items[i];
		uint64_t chain = row_at(tables, PDX_SAVED_SITES, i)[SITE_FRAME];

		if (chain && !ends[chain]) {
			PDX_TRY(take_chain(tables, chain, profile, err));
			ends[chain] = (uint32_t)profile->frames.count;
		}
		site->frame_count = (uint32_t)chain_depth(tables, chain);
		site->first_frame = ends[chain] - site->frame_count;
		site->binary = PDX_NO_BINARY;
	}
	return PDX_OK;
}

enum pdx_status pdx_saved_to_profile(struct pdx_saved_tables *tables, struct pdx_profile *profile,
				     struct pdx_error *err)
{
	if (!TAKE_ROWS(tables, PDX_SAVED_CAPTURES, &profile->captures) ||
	    !TAKE_ROWS(tables, PDX_SAVED_BINARIES, &profile->binaries) ||
	    !TAKE_ROWS(tables, PDX_SAVED_EVENTS, &profile->events) ||
	    !TAKE_ROWS(tables, PDX_SAVED_CONTEXTS, &profile->contexts) ||
	    !TAKE_ROWS(tables, PDX_SAVED_SITES, &profile->sites))
		return pdx_fail_memory(err);

	uint32_t *ends = calloc(pdx_saved_rows(tables, PDX_SAVED_FRAMES) + 1, sizeof(*ends));
	enum pdx_status status =
		ends ? take_chains(tables, ends, profile, err) : pdx_fail_memory(err);

	free(ends);
	profile->strings = tables->strings;
	tables->strings = (struct pdx_strings){ 0 };
	return status;
}

/* In both structs the keys come before the amounts. */
struct pdx_map pdx_saved_count_map(enum pdx_saved_table table)
{
	return (struct pdx_map){ .key_size = layouts[table].columns[layouts[table].keys].offset,
				 .entry_size = table == PDX_SAVED_ENTRIES
						       ? sizeof(struct pdx_entry)
						       : sizeof(struct pdx_profile_edge) };
}

bool pdx_saved_add_count(struct pdx_map *counts, enum pdx_saved_table table, const uint64_t *row)
{
	const struct pdx_saved_column *columns = layouts[table].columns;
	uint8_t key[PDX_SAVED_MOST_COLUMNS * sizeof(uint32_t)], *sum;
	size_t i = 0;

	memset(key, 0, counts->key_size);
	for (; i < layouts[table].keys; i++)
		store_number(key + columns[i].offset, columns[i].size,
			     row[i] - (columns[i].kind == PDX_SAVED_ROW));
	for (sum = pdx_map_insert(counts, key, NULL); sum && i < layouts[table].width; i++) {
		uint8_t *field = sum + columns[i].offset;

		store_number(field, columns[i].size,
			     pdx_saturating_add(load_number(field, columns[i].size), row[i]));
	}
	return sum;
}

void pdx_saved_to_diagnostics(const struct pdx_saved_tables *tables, struct pdx_diagnostics *diags)
{
	size_t captures = pdx_saved_rows(tables, PDX_SAVED_CAPTURES);
	bool many_captures = captures > 1 ||
			     (captures && row_at(tables, PDX_SAVED_CAPTURES, 0)[CAPTURE_RUNS] > 1);

	for (size_t i = 0; i < pdx_saved_rows(tables, PDX_SAVED_NOTES); i++) {
		struct saved_note note = { 0 };
		struct pdx_diagnostic *diagnostic = &note.diagnostic;

		fill_item(tables, PDX_SAVED_NOTES, i, &note);
		if (!note.code || !pdx_diagnostic_named(note.code, &diagnostic->code))
			*diagnostic =
				(struct pdx_diagnostic){ diagnostic->severity, PDX_DIAG_SAVED_NOTE,
							 .detail = note.text };
		if (many_captures && !diagnostic->input &&
		    !pdx_starts_with(note.text, note.capture))
			diagnostic->input = note.capture;
		pdx_diagnostics_add(diags, diagnostic);
	}
}

void pdx_saved_tables_fini(struct pdx_saved_tables *tables)
{
	pdx_strings_fini(&tables->strings);
	for (size_t table = 0; table < PDX_SAVED_TABLES; table++)
		pdx_vec_fini(&tables->words[table]);
}
