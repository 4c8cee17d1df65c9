#include "machine/space.h"

#include "base/bisect.h"

enum { FAN_BITS = 4, FAN = 1 << FAN_BITS, DEPTH_MAX = 32 };

/* What stays visible of one entry. */
struct piece {
	uint64_t start, end;
	size_t entry;
};

struct pieces {
	PDX_VEC(struct piece) list; /* sorted and disjoint */
};

/* Level n > 0 has one summary for every FAN^n entries. Level 0 is the log itself. */
struct pdx_space_level {
	PDX_VEC(struct pieces) summaries;
};

struct view {
	const struct piece *pieces;
	size_t count;
};

static size_t span_of(size_t level)
{
	return (size_t)1 << FAN_BITS * level;
}

/* The pieces of the entries from `first` on that one summary covers. *single is scratch. */
static struct view view_of(const struct pdx_space *space, size_t level, size_t first,
			   struct piece *single)
{
	if (!level) {
		*single = (struct piece){ space->log.items[first].start,
					  space->log.items[first].end, first };
		return (struct view){ single, 1 };
	}

	const struct pieces *summary =
		&space->levels.items[level - 1].summaries.items[first / span_of(level)];

	return (struct view){ summary->list.items, summary->list.count };
}

/* The highest level with a summary that starts or ends at `boundary`, and has at most `room`. */
static size_t level_at(size_t boundary, size_t room)
{
	size_t level = 0;

	while (span_of(level + 1) <= room && boundary % span_of(level + 1) == 0)
		level++;
	return level;
}

/* Lays newer pieces over the older ones. */
static bool overlay(struct pieces *older, struct view newer)
{
	struct piece *old = older->list.items, *end = old ? old + older->list.count : NULL;
	struct pieces both = { 0 };

	if (!pdx_vec_reserve(&both.list, older->list.count + 2 * newer.count))
		return false;
	for (size_t i = 0; i < newer.count; i++) {
		const struct piece *top = &newer.pieces[i];

		for (; old != end && old->start < top->end; old++) {
			if (old->start < top->start)
				both.list.items[both.list.count++] =
					(struct piece){ old->start, PDX_MIN(old->end, top->start),
							old->entry };
			if (old->end > top->end) {
				old->start = top->end;
				break;
			}
		}
		both.list.items[both.list.count++] = *top;
	}
	for (; old != end; old++)
		both.list.items[both.list.count++] = *old;
	pdx_vec_fini(&older->list);
	*older = both;
	return true;
}

/* Summarises the latest entries at this level. */
static bool summarise(struct pdx_space *space, size_t level)
{
	struct pieces summary = { 0 };
	struct piece single;
	bool fits = level <= space->levels.count ||
		    pdx_vec_push(&space->levels, (struct pdx_space_level){ 0 });

	for (size_t first = space->log.count - span_of(level); fits && first < space->log.count;
	     first += span_of(level - 1))
		fits = overlay(&summary, view_of(space, level - 1, first, &single));
	if (fits && pdx_vec_push(&space->levels.items[level - 1].summaries, summary))
		return true;
	pdx_vec_fini(&summary.list);
	return false;
}

bool pdx_space_add(struct pdx_space *space, struct pdx_space_entry entry)
{
	if (entry.start >= entry.end)
		return true;
	if (space->log.count)
		entry.time = PDX_MAX(entry.time, pdx_vec_last(&space->log)->time);
	if (!pdx_vec_push(&space->log, entry))
		return false;
	for (size_t level = 1; space->log.count % span_of(level) == 0; level++) {
		if (!summarise(space, level)) {
			space->log.count--;
			return false;
		}
	}
	return true;
}

static bool copy_log(struct pdx_space *to, const struct pdx_space *from, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!pdx_space_add(to, from->log.items[i]))
			return false;
	return true;
}

/*
 * Joins the logs of a space's nearer ancestors, so that a long line of forks stays quick to
 * search. It stops before a log larger than all of those together, so each is seldom copied.
 */
static bool flatten_ancestors(struct pdx_space *space)
{
	const struct pdx_space *children[2 * DEPTH_MAX], *child = space;
	size_t count = 0, entries = 0;

	for (; child->parent && count < PDX_COUNT(children) &&
	       (count < DEPTH_MAX / 2 || child->inherited <= entries);
	     child = child->parent) {
		children[count++] = child;
		entries += child->inherited;
	}

	struct pdx_space *flat = space->flattened = calloc(1, sizeof(*flat));

	if (!flat)
		return false;
	flat->parent = child->parent;
	flat->inherited = child->inherited;
	flat->depth = child->depth;
	while (count--)
		if (!copy_log(flat, children[count]->parent, children[count]->inherited))
			return false;
	space->parent = flat;
	space->inherited = flat->log.count;
	space->depth = flat->depth + 1;
	return true;
}

bool pdx_space_inherit(struct pdx_space *space, struct pdx_space *parent)
{
	if (parent->depth >= DEPTH_MAX && !parent->flattened && !flatten_ancestors(parent))
		return false;
	space->parent = parent->log.count ? parent : parent->parent;
	space->inherited = parent->log.count ? parent->log.count : parent->inherited;
	space->depth = parent->depth + (parent->log.count != 0);
	return true;
}

void pdx_space_fini(struct pdx_space *space)
{
	pdx_vec_each (level, &space->levels) {
		pdx_vec_each (summary, &level->summaries)
			pdx_vec_fini(&summary->list);
		pdx_vec_fini(&level->summaries);
	}
	pdx_vec_fini(&space->levels);
	pdx_vec_fini(&space->log);
	if (space->flattened)
		pdx_space_fini(space->flattened);
	free(space->flattened);
}

/* The index of the first piece that ends after the address. */
static size_t first_after(struct view view, uint64_t address)
{
	return pdx_bisect(i, 0, view.count, view.pieces[i].end <= address);
}

static size_t entries_until(const struct pdx_space *space, uint64_t time)
{
	return pdx_bisect(i, 0, space->log.count, space->log.items[i].time <= time);
}

/* The latest of the first `count` entries that holds the address. Later ones narrow *found. */
static const struct pdx_space_entry *search_back(const struct pdx_space *space, size_t count,
						 uint64_t address, struct pdx_mapping *found)
{
	while (count) {
		size_t level = level_at(count, count);
		struct piece single;

		count -= span_of(level);

		struct view view = view_of(space, level, count, &single);
		size_t at = first_after(view, address);

		if (at < view.count && view.pieces[at].start <= address) {
			found->start = PDX_MAX(found->start, view.pieces[at].start);
			found->end = PDX_MIN(found->end, view.pieces[at].end);
			return &space->log.items[view.pieces[at].entry];
		}
		if (at)
			found->start = PDX_MAX(found->start, view.pieces[at - 1].end);
		if (at < view.count)
			found->end = PDX_MIN(found->end, view.pieces[at].start);
	}
	return NULL;
}

/* The time of the earliest entry from `first` on that overlaps the mapping. */
static uint64_t search_forward(const struct pdx_space *space, size_t first,
			       const struct pdx_mapping *mapping)
{
	for (size_t room = SIZE_MAX; first < space->log.count;) {
		size_t level = level_at(first, PDX_MIN(room, space->log.count - first));
		struct piece single;
		struct view view = view_of(space, level, first, &single);
		size_t at = first_after(view, mapping->start);

		if (at == view.count || view.pieces[at].start >= mapping->end)
			first += span_of(level);
		else if (level)
			room = span_of(level - 1);
		else
			return space->log.items[first].time;
	}
	return UINT64_MAX;
}

void pdx_space_find(const struct pdx_space *space, uint64_t address, uint64_t time,
		    struct pdx_mapping *found)
{
	size_t count = entries_until(space, time);
	const struct pdx_space_entry *entry = search_back(space, count, address, found);

	for (const struct pdx_space *child = space; !entry && child->parent; child = child->parent)
		entry = search_back(child->parent, child->inherited, address, found);

	uint64_t until = search_forward(space, count, found);

	found->until = PDX_MIN(found->until, until);
	if (entry) {
		found->dso = entry->dso;
		found->anonymous = entry->anonymous;
		found->file_offset = entry->file_offset + (found->start - entry->start);
		found->since = PDX_MAX(found->since, PDX_MIN(entry->time, time));
	}
}
