#include "profile/store/merge.h"

/* The new number of each string and row, by its old one. Each array starts with the 0 for none. */
struct renumbering {
	uint32_t *strings;
	uint32_t *rows[PDX_SAVED_TABLES];
};

struct sorting {
	const struct pdx_map *rows;
	enum pdx_saved_table table;
	const struct pdx_saved_layout *layout;
};

struct pdx_merger pdx_merger(void)
{
	struct pdx_merger merger = { 0 };

	for (enum pdx_saved_table table = 0; table < PDX_SAVED_TABLES; table++) {
		merger.rows[table].key_size = pdx_saved_layout(table)->keys * sizeof(uint64_t);
		merger.rows[table].entry_size = pdx_saved_layout(table)->width * sizeof(uint64_t);
	}
	return merger;
}

void pdx_merger_fini(struct pdx_merger *merger)
{
	pdx_strings_fini(&merger->strings);
	for (size_t table = 0; table < PDX_SAVED_TABLES; table++)
		pdx_map_fini(&merger->rows[table]);
}

static void renumbering_fini(struct renumbering *numbers)
{
	free(numbers->strings);
	for (size_t table = 0; table < PDX_SAVED_TABLES; table++)
		free(numbers->rows[table]);
}

static uint32_t *new_numbers(size_t count)
{
	return calloc(count + 1, sizeof(uint32_t));
}

static uint64_t renumbered(const struct renumbering *numbers, const struct pdx_saved_column *column,
			   uint64_t word)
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

/* Interns from's strings, in the given order or else in their own. */
static bool copy_strings(struct pdx_strings *to, const struct pdx_strings *from,
			 const uint32_t *order, struct renumbering *numbers)
{
	size_t count = pdx_strings_count(from);

	numbers->strings = new_numbers(count);
	for (size_t i = 0; numbers->strings && i < count; i++) {
		size_t old = order ? order[i] : i;
		const char *text = pdx_intern(to, pdx_strings_at(from, old));

		if (!text)
			return false;
		numbers->strings[old + 1] = pdx_interned_number(text) + 1;
	}
	return numbers->strings != NULL;
}

static bool add_table(struct pdx_map *rows, const struct pdx_saved_tables *more,
		      enum pdx_saved_table table, struct renumbering *numbers)
{
	const struct pdx_saved_layout *layout = pdx_saved_layout(table);
	size_t count = pdx_saved_rows(more, table);

	numbers->rows[table] = new_numbers(count);
	for (size_t i = 0; numbers->rows[table] && i < count; i++) {
		const uint64_t *row = more->words[table].items + i * layout->width;
		uint64_t key[PDX_SAVED_MOST_COLUMNS];

		for (size_t column = 0; column < layout->keys; column++)
			key[column] = renumbered(numbers, &layout->columns[column], row[column]);

		uint64_t *sum = pdx_map_insert(rows, key, NULL);

		if (!sum)
			return false;
		for (size_t column = layout->keys; column < layout->width; column++)
			sum[column] = pdx_saturating_add(sum[column], row[column]);
		numbers->rows[table][i + 1] = pdx_map_index(rows, sum) + 1;
	}
	return numbers->rows[table] != NULL;
}

enum pdx_status pdx_merger_add(struct pdx_merger *merger, const struct pdx_saved_tables *more,
			       struct pdx_error *err)
{
	struct renumbering numbers = { 0 };
	bool done = copy_strings(&merger->strings, &more->strings, NULL, &numbers);

	for (enum pdx_saved_table table = 0; done && table < PDX_SAVED_TABLES; table++)
		done = add_table(&merger->rows[table], more, table, &numbers);
	renumbering_fini(&numbers);
	return done ? PDX_OK : pdx_fail_memory(err);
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
static void renumber_rows(const struct sorting *sorting, const struct renumbering *numbers,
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
			 struct renumbering *numbers, struct pdx_saved_tables *sum)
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

enum pdx_status pdx_merger_finish(struct pdx_merger *merger, struct pdx_saved_tables *sum,
				  struct pdx_error *err)
{
	struct renumbering numbers = { 0 };
	struct pdx_strings *strings = &merger->strings;
	uint32_t *order = sorted_order(pdx_strings_count(strings), compare_strings, strings);
	bool done = order && copy_strings(&sum->strings, strings, order, &numbers);

	free(order);
	for (enum pdx_saved_table table = 0; done && table < PDX_SAVED_TABLES; table++)
		done = finish_table(&merger->rows[table], table, &numbers, sum);
	renumbering_fini(&numbers);
	return done ? PDX_OK : pdx_fail_memory(err);
}
