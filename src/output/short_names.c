#include "output/short_names.h"

#include <ctype.h>

#include "base/strings.h"
#include "base/text.h"
#include "output/escape.h"
#include "output/name.h"

#define ELLIPSIS "…"

struct long_name {
	const char *key; /* the whole name, interned */
	const char *brief;
	size_t shared; /* the length of the start that it has in common with the one before it */
};

struct shortener {
	struct pdx_strings wholes;
	struct pdx_map names;
	PDX_VEC(struct long_name *) sorted; /* by brief, then by key */
	PDX_VEC(bool) shown;		    /* for each byte of one name */
	struct pdx_out text;
	struct pdx_arena *arena;
};

static void shortener_fini(struct shortener *s)
{
	pdx_strings_fini(&s->wholes);
	pdx_map_fini(&s->names);
	pdx_vec_fini(&s->sorted);
	pdx_vec_fini(&s->shown);
	pdx_out_fini(&s->text);
}

void pdx_name_places_fini(struct pdx_name_places *places)
{
	pdx_vec_fini(&places->list);
}

/* As pdx_name_fits(). Marks the bytes of the name that `brief` has, unless `shown` is NULL. */
static bool align(const char *name, const char *brief, bool *shown)
{
	const char *at = name, *end = name + strlen(name);

	for (const char *piece = brief;;) {
		const char *gap = strstr(piece, ELLIPSIS);
		size_t length = gap ? (size_t)(gap - piece) : strlen(piece);

		if (length > (size_t)(end - at))
			return false;
		if (piece != brief)
			at = gap ? memmem(at, (size_t)(end - at), piece, length) : end - length;
		if (!at || memcmp(at, piece, length) != 0)
			return false;
		if (shown)
			memset(shown + (at - name), true, length);
		at += length;
		if (!gap)
			return at == end;
		piece = gap + strlen(ELLIPSIS);
	}
}

bool pdx_name_fits(const char *name, const char *brief)
{
	return align(name, brief, NULL);
}

static bool is_in_word(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c & 0x80;
}

static void show_word(const char *name, size_t at, bool *shown)
{
	static const char nameless[] = "(anonymous namespace)::";

	at += pdx_starts_with(name + at, nameless) ? strlen(nameless) : 0;
	for (size_t i = at; i && is_in_word(name[i - 1]); i--)
		shown[i - 1] = true;
	shown[at] = true;
	for (size_t i = at; is_in_word(name[i]); i++)
		shown[i] = true;
}

/* False if memory ran out. */
static bool take_text(struct shortener *s, struct long_name *name)
{
	const char *text = pdx_out_text(&s->text);

	name->brief = text ? pdx_arena_string(s->arena, text) : NULL;
	s->text.used = 0;
	return name->brief;
}

/* Adds to one of several names that look alike the first word that tells it from each other. */
static bool tell_apart(struct shortener *s, struct long_name *const *alike, size_t count,
		       size_t index)
{
	struct long_name *name = alike[index];
	size_t length = strlen(name->key);

	if (!pdx_vec_reserve(&s->shown, length + 1))
		return false;

	bool *shown = memset(s->shown.items, false, length + 1);

	/* An escaped byte does not fit. */
	if (!align(name->key, name->brief, shown))
		memset(shown, true, length);
	for (size_t i = index, least = SIZE_MAX; i; i--)
		if (alike[i]->shared < least)
			show_word(name->key, least = alike[i]->shared, shown);
	for (size_t i = index + 1, least = SIZE_MAX; i < count; i++)
		if (alike[i]->shared < least)
			show_word(name->key, least = alike[i]->shared, shown);
	for (size_t i = 0; i < length; i++)
		if (shown[i])
			pdx_out_char(&s->text, name->key[i]);
		else if (!i || shown[i - 1])
			pdx_out_string(&s->text, ELLIPSIS);
	return take_text(s, name);
}

static bool keep_whole(struct shortener *s, struct long_name *const *alike, size_t count,
		       size_t index)
{
	(void)count;
	pdx_out_string(&s->text, alike[index]->key);
	return take_text(s, alike[index]);
}

static int compare_names(const void *left, const void *right)
{
	const struct long_name *a = *(struct long_name *const *)left;
	const struct long_name *b = *(struct long_name *const *)right;
	int order = strcmp(a->brief, b->brief);

	return order ? order : strcmp(a->key, b->key);
}

static bool mend_lookalikes(struct shortener *s, __typeof__(tell_apart) *mend)
{
	pdx_vec_sort(&s->sorted, compare_names);
	for (size_t first = 0, count; first < s->sorted.count; first += count) {
		struct long_name *const *alike = s->sorted.items + first;

		for (count = 1; first + count < s->sorted.count &&
				pdx_equal(alike[count]->brief, alike[0]->brief);
		     count++) {
			struct long_name *name = alike[count];

			name->shared = 0;
			while (name->key[name->shared] == alike[count - 1]->key[name->shared])
				name->shared++;
		}
		for (size_t i = 0; count > 1 && i < count; i++)
			if (!mend(s, alike, count, i))
				return false;
	}
	return true;
}

/* In other names, such as Go's and Java's, the end would be cut, which is what matters most. */
static bool needs_shortening(const char *name, size_t most)
{
	return name && (strchr(name, '<') || strstr(name, "::")) && pdx_plain_width(name) > most;
}

static struct long_name *find_name(struct shortener *s, const char *whole, size_t most)
{
	const char *key = pdx_intern(&s->wholes, whole);
	struct long_name *name = key ? pdx_map_insert(&s->names, &key, NULL) : NULL;

	if (!name || name->brief)
		return name;
	pdx_write_name(&s->text, whole, most);
	return take_text(s, name) ? name : NULL;
}

enum pdx_status pdx_shorten_names(const struct pdx_name_places *places, size_t most,
				  struct pdx_arena *arena, struct pdx_error *err)
{
	PDX_CLEANUP(shortener_fini)
	struct shortener s = { .names = PDX_MAP(struct long_name),
			       .text = pdx_out_to_memory(),
			       .arena = arena };

	pdx_vec_each (place, &places->list)
		if (needs_shortening(**place, most) && !find_name(&s, **place, most))
			return pdx_fail_memory(err);
	pdx_map_each (struct long_name, name, &s.names)
		if (!pdx_vec_push(&s.sorted, name))
			return pdx_fail_memory(err);
	if (!mend_lookalikes(&s, tell_apart) || !mend_lookalikes(&s, keep_whole))
		return pdx_fail_memory(err);
	pdx_vec_each (place, &places->list) {
		if (!needs_shortening(**place, most))
			continue;

		const struct long_name *name = find_name(&s, **place, most);

		if (!name)
			return pdx_fail_memory(err);
		**place = name->brief;
	}
	return PDX_OK;
}

static enum pdx_status shorten_column(struct pdx_table *table, size_t index, size_t rows,
				      struct pdx_error *err)
{
	PDX_CLEANUP(pdx_name_places_fini) struct pdx_name_places places = { 0 };
	struct pdx_column *column = &table->columns.items[index];
	size_t most = column->most_width ? column->most_width : PDX_USUAL_NAME_WIDTH;

	for (size_t row = 0; row < rows; row++) {
		struct pdx_cell *cell = &table->cells.items[row * table->columns.count + index];

		if (cell->type == PDX_CELL_TEXT && needs_shortening(cell->text, most) &&
		    !pdx_vec_push(&places.list, &cell->text))
			return pdx_fail_memory(err);
	}
	PDX_TRY(pdx_shorten_names(&places, most, &table->arena, err));
	/* The column must not cut what tells them apart. */
	pdx_vec_each (place, &places.list)
		if (column->most_width && pdx_plain_width(**place) > column->most_width)
			column->most_width = (unsigned)pdx_plain_width(**place);
	return PDX_OK;
}

enum pdx_status pdx_table_shorten_names(struct pdx_table *table, size_t top, struct pdx_error *err)
{
	static const char *const of_functions[] = { "symbol", "function", "inline", "caller" };
	size_t rows = pdx_table_rows_shown(table, &(struct pdx_table_style){ .top = top });

	for (size_t i = 0; i < table->columns.count; i++)
		if (pdx_names_contain((struct pdx_names){ of_functions, PDX_COUNT(of_functions) },
				      table->columns.items[i].name))
			PDX_TRY(shorten_column(table, i, rows, err));
	return PDX_OK;
}
