#include "profile/store/merge.h"

struct sorting {
	const struct pdx_map *rows;
	enum pdx_saved_table table;
	const struct pdx_saved_layout *layout;
};

struct pdx_merger pdx_merger(unsigned dropped)
{
	struct pdx_merger merger = { .dropped = dropped };

	for (enum pdx_saved_table table = 0; table < PDX_SAVED_COUNTS; table++) {
		merger.rows[table].key_size = pdx_saved_layout(table)->keys * sizeof(uint64_t);
		merger.rows[table].entry_size = pdx_saved_layout(table)->width * sizeof(uint64_t);
	}
	return merger;
}

static void renumbering_fini(struct pdx_renumbering *numbers)
{
	free(numbers->strings);
	for (size_t table = 0; table < PDX_SAVED_COUNTS; table++)
		free(numbers->rows[table]);
	*numbers = (struct pdx_renumbering){ 0 };
}

void pdx_merger_fini(struct pdx_merger *merger)
{
	pdx_strings_fini(&merger->strings);
	for (size_t table = 0; table < PDX_SAVED_COUNTS; table++)
		pdx_map_fini(&merger->rows[table]);
	pdx_packed_counts_fini(&merger->counts);
	renumbering_fini(&merger->numbers);
}

static uint32_t *new_numbers(size_t count)
{
	return calloc(count + 1, sizeof(uint32_t));
}

static uint64_t renumbered(const struct pdx_renumbering *numbers,
			   const struct pdx_saved_column *column, uint64_t word)
{
	if (column->kind == PDX_SAVED_NUMBER)
		return word;
	return (column->kind == PDX_SAVED_TEXT ? numbers->strings
					       : numbers->rows[column->table])[word];
}

static bool refers_to(const struct pdx_saved_column *column, enum pdx_saved_table table)
{
	return column->kind == PDX_SAVED_ROW && column->table == table;
}

static bool start_renumbering(struct pdx_renumbering *numbers, size_t strings)
{
	renumbering_fini(numbers);
	numbers->strings = new_numbers(strings);
	return numbers->strings;
}

/* 0 if memory ran out. */
static uint32_t word_of(struct pdx_strings *strings, const char *text)
{
	const char *interned = pdx_intern(strings, text);

	return interned ? pdx_interned_number(interned) + 1 : 0;
}

/* A string is copied once a row uses it, so that those which are dropped leave no trace. */
static bool take_key(struct pdx_merger *merger, const struct pdx_saved_tables *more,
		     const struct pdx_saved_column *column, uint64_t word, uint64_t *key)
{
	bool is_text = column->kind == PDX_SAVED_TEXT;

	if (column->detail & merger->dropped) {
		*key = !is_text		  ? (uint32_t)PDX_NO_ID
		       : column->optional ? 0
					  : word_of(&merger->strings, PDX_MERGED_CAPTURE);
		return *key || column->optional;
	}
	if (is_text && word && !merger->numbers.strings[word])
		merger->numbers.strings[word] =
			word_of(&merger->strings, pdx_strings_at(&more->strings, word - 1));
	*key = renumbered(&merger->numbers, column, word);
	return *key || !word;
}

static bool add_table(struct pdx_merger *merger, const struct pdx_saved_tables *more,
		      enum pdx_saved_table table)
{
	const struct pdx_saved_layout *layout = pdx_saved_layout(table);
	size_t count = pdx_saved_rows(more, table);
	uint32_t *numbers = merger->numbers.rows[table] = new_numbers(count);

	for (size_t i = 0; numbers && i < count; i++) {
		const uint64_t *row = more->words[table].items + i * layout->width;
		uint64_t key[PDX_SAVED_MOST_COLUMNS];

		for (size_t column = 0; column < layout->keys; column++)
			if (!take_key(merger, more, &layout->columns[column], row[column],
				      &key[column]))
				return false;

		uint64_t *sum = pdx_map_insert(&merger->rows[table], key, NULL);

		if (!sum)
			return false;
		for (size_t column = layout->keys; column < layout->width; column++)
			sum[column] = pdx_saturating_add(sum[column], row[column]);
		numbers[i + 1] = pdx_map_index(&merger->rows[table], sum) + 1;
	}
	return numbers;
}

enum pdx_status pdx_merger_add(struct pdx_merger *merger, const struct pdx_saved_tables *more,
			       struct pdx_error *err)
{
	bool done = start_renumbering(&merger->numbers, pdx_strings_count(&more->strings));

	for (enum pdx_saved_table table = 0; done && table < PDX_SAVED_COUNTS; table++)
		done = add_table(merger, more, table);
	return done ? PDX_OK : pdx_fail_memory(err);
}

static void renumber_counts(const struct pdx_renumbering *numbers, enum pdx_saved_table table,
			    pdx_words *rows)
{
	const struct pdx_saved_layout *layout = pdx_saved_layout(table);

	for (size_t key = 0; key < layout->keys; key++)
		for (size_t at = key; at < rows->count; at += layout->width)
			rows->items[at] =
				renumbered(numbers, &layout->columns[key], rows->items[at]);
}

enum pdx_status pdx_merger_add_counts(struct pdx_merger *merger, enum pdx_saved_table table,
				      pdx_words *rows, struct pdx_error *err)
{
	renumber_counts(&merger->numbers, table, rows);
	return pdx_packed_counts_add(&merger->counts, table, rows) ? PDX_OK : pdx_fail_memory(err);
}

enum pdx_status pdx_merger_read(struct pdx_merger *merger, struct pdx_saved_reader *reader,
				struct pdx_error *err)
{
	PDX_TRY(pdx_merger_add(merger, &reader->tables, err));
	for (enum pdx_saved_table table; (table = reader->next) < PDX_SAVED_TABLES;) {
		PDX_TRY(pdx_saved_read_block(reader, err));
		PDX_TRY(pdx_merger_add_counts(merger, table, &reader->tables.words[table], err));
	}
	return PDX_OK;
}

/* The indices 0 to count - 1, sorted. NULL if memory ran out. */
static uint32_t *sorted_order(size_t count, int (*compare)(const void *, const void *, void *),
			      void *context)
{
	uint32_t *order = new_numbers(count);

	if (!order)
		return NULL;
	for (size_t i = 0; i < count; i++)
		order[i] = (uint32_t)i;
	qsort_r(order, count, sizeof(*order), compare, context);
	return order;
}

static int compare_strings(const void *a, const void *b, void *strings)
{
	return strcmp(pdx_strings_at(strings, *(const uint32_t *)a),
		      pdx_strings_at(strings, *(const uint32_t *)b));
}

/* Where rows first differ in the rows of their own table that they refer to, those decide. */
static int compare_rows(const void *left, const void *right, void *context)
{
	const struct sorting *sorting = context;
	const uint64_t *a = pdx_map_at(sorting->rows, *(const uint32_t *)left);
	const uint64_t *b = pdx_map_at(sorting->rows, *(const uint32_t *)right);

	for (size_t i = 0; i < sorting->layout->keys; i++) {
		if (a[i] == b[i])
			continue;
		if (!a[i] || !b[i] || !refers_to(&sorting->layout->columns[i], sorting->table))
			return PDX_COMPARE(a[i], b[i]);
		return compare_rows(&(uint32_t){ (uint32_t)a[i] - 1 },
				    &(uint32_t){ (uint32_t)b[i] - 1 }, context);
	}
	return 0;
}

/* Renumbers either the references within the table, or all the others. It spoils the hashing. */
static void renumber_rows(const struct sorting *sorting, const struct pdx_renumbering *numbers,
			  bool within)
{
	for (size_t i = 0; i < sorting->rows->count; i++) {
		uint64_t *row = pdx_map_at(sorting->rows, i);

		for (size_t key = 0; key < sorting->layout->keys; key++) {
			const struct pdx_saved_column *column = &sorting->layout->columns[key];

			if (refers_to(column, sorting->table) == within)
				row[key] = renumbered(numbers, column, row[key]);
		}
	}
}

static bool finish_table(struct pdx_map *rows, enum pdx_saved_table table,
			 struct pdx_renumbering *numbers, struct pdx_saved_tables *sum)
{
	struct sorting sorting = { rows, table, pdx_saved_layout(table) };
	size_t width = sorting.layout->width;

	numbers->rows[table] = new_numbers(rows->count);
	if (!numbers->rows[table] || !pdx_vec_reserve(&sum->words[table], rows->count * width))
		return false;
	renumber_rows(&sorting, numbers, false);

	uint32_t *order = sorted_order(rows->count, compare_rows, &sorting);

	if (!order)
		return false;
	for (size_t i = 0; i < rows->count; i++)
		numbers->rows[table][order[i] + 1] = (uint32_t)i + 1;
	renumber_rows(&sorting, numbers, true);
	for (size_t i = 0; i < rows->count; i++)
		memcpy(sum->words[table].items + i * width, pdx_map_at(rows, order[i]),
		       rows->entry_size);
	sum->words[table].count = rows->count * width;
	free(order);
	pdx_map_fini(rows);
	return true;
}

static bool finish_tables(struct pdx_merger *merger, struct pdx_saved_tables *sum)
{
	struct pdx_strings *strings = &merger->strings;
	size_t count = pdx_strings_count(strings);
	uint32_t *order = sorted_order(count, compare_strings, strings);
	bool done = order && start_renumbering(&merger->numbers, count);

	for (size_t i = 0; done && i < count; i++)
		done = (merger->numbers.strings[order[i] + 1] =
				word_of(&sum->strings, pdx_strings_at(strings, order[i])));
	free(order);
	for (enum pdx_saved_table table = 0; done && table < PDX_SAVED_COUNTS; table++)
		done = finish_table(&merger->rows[table], table, &merger->numbers, sum);
	return done;
}

static int compare_numbers(const void *a, const void *b, void *numbers)
{
	return PDX_COMPARE(((uint32_t *)numbers)[*(const uint32_t *)a + 1],
			   ((uint32_t *)numbers)[*(const uint32_t *)b + 1]);
}

static bool write_counts(struct pdx_merger *merger, size_t contexts,
			 struct pdx_saved_writer *writer)
{
	uint32_t *order =
		sorted_order(contexts, compare_numbers, merger->numbers.rows[PDX_SAVED_CONTEXTS]);
	pdx_words rows = { 0 };
	bool done = order;

	for (enum pdx_saved_table table = PDX_SAVED_COUNTS; table < PDX_SAVED_TABLES; table++) {
		for (size_t i = 0; done && i < contexts; i++) {
			done = pdx_packed_counts_take(&merger->counts, table, order[i] + 1, &rows);
			renumber_counts(&merger->numbers, table, &rows);
			done = done && pdx_counts_add_up(table, &rows);
			pdx_saved_write_counts(writer, table, &rows);
		}
	}
	pdx_vec_fini(&rows);
	free(order);
	return done;
}

enum pdx_status pdx_merger_write(struct pdx_merger *merger, uint64_t stamp, struct pdx_out *out,
				 struct pdx_error *err)
{
	PDX_CLEANUP(pdx_saved_tables_fini) struct pdx_saved_tables sum = { 0 };
	PDX_CLEANUP(pdx_saved_writer_fini) struct pdx_saved_writer writer = { 0 };

	if (!finish_tables(merger, &sum))
		return pdx_fail_memory(err);
	pdx_saved_writer_open(&writer, &sum);
	if (!write_counts(merger, pdx_saved_rows(&sum, PDX_SAVED_CONTEXTS), &writer))
		return pdx_fail_memory(err);
	return pdx_saved_writer_finish(&writer, stamp, out, err);
}
