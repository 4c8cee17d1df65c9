#include "locate/images.h"

#include <pthread.h>

#include "base/strings.h"

enum {
	MOST_AWAKE = 512,
	LEAST_FOOTPRINT = 256 << 10, /* so that a budget also limits the number of mappings */
};

/*
 * The recorded path is part of the key, because debug files are looked for beside it. Otherwise
 * the result for one capture could depend on which other capture came first.
 */
struct image_key {
	const char *recorded_path; /* interned */
	const char *build_id;	   /* likewise */
	uint64_t device, inode, size, seconds, nanoseconds;
};

struct pdx_shared_image {
	struct image_key key;
	struct pdx_image *image;
	size_t borrowers;
	uint64_t footprint; /* while it has none */
	TAILQ_ENTRY(pdx_shared_image) link;
};

struct current_image {
	struct image_key key;
	struct pdx_shared_image *shared;
};

struct pdx_images {
	struct pdx_search search;
	const char *home_cache;
	struct pdx_awake awake;

	pthread_mutex_t lock;
	struct pdx_strings strings;
	struct pdx_map current;
	TAILQ_HEAD(pdx_unused_images, pdx_shared_image) unused; /* the oldest first */
	uint64_t unused_bytes, budget;
};

enum pdx_status pdx_images_new(struct pdx_images **images, const struct pdx_search *search,
			       struct pdx_error *err)
{
	struct pdx_images *made = calloc(1, sizeof(*made));
	const char *home = getenv("HOME");

	if (!made)
		return pdx_fail_memory(err);
	elf_version(EV_CURRENT);
	pthread_mutex_init(&made->lock, NULL);
	made->search = *search;
	made->current = PDX_MAP(struct current_image);
	made->budget = UINT64_MAX;
	TAILQ_INIT(&made->unused);
	pdx_awake_init(&made->awake, MOST_AWAKE);
	/* perf passes its own setting to the commands that it starts. */
	if (!search->buildid_dir && !search->symfs.count)
		made->search.buildid_dir = getenv("PERF_BUILDID_DIR");
	if (home && *home) {
		made->home_cache = pdx_arena_printf(&made->strings.arena, "%s/.debug", home);
		if (!made->home_cache) {
			pdx_images_free(made);
			return pdx_fail_memory(err);
		}
	}
	*images = made;
	return PDX_OK;
}

void pdx_images_free(struct pdx_images *images)
{
	if (!images)
		return;
	pdx_images_drop_unused(images);
	pdx_awake_fini(&images->awake);
	pdx_map_fini(&images->current);
	pdx_strings_fini(&images->strings);
	pthread_mutex_destroy(&images->lock);
	free(images);
}

struct pdx_roots pdx_images_roots(const struct pdx_images *images, const char *bundle)
{
	return (struct pdx_roots){ &images->search, images->home_cache, bundle };
}

struct pdx_awake *pdx_images_awake(struct pdx_images *images)
{
	return &images->awake;
}

void pdx_images_set_budget(struct pdx_images *images, uint64_t bytes)
{
	pthread_mutex_lock(&images->lock);
	images->budget = bytes;
	pthread_mutex_unlock(&images->lock);
}

static void leave_unused(struct pdx_images *images, struct pdx_shared_image *shared)
{
	TAILQ_REMOVE(&images->unused, shared, link);
	images->unused_bytes -= shared->footprint;
}

static void destroy(struct pdx_images *images, struct pdx_shared_image *shared)
{
	const struct current_image *current = pdx_map_find(&images->current, &shared->key);

	if (current && current->shared == shared)
		pdx_map_remove(&images->current, &shared->key);
	pdx_image_free(shared->image);
	free(shared);
}

static void trim(struct pdx_images *images, uint64_t bytes)
{
	for (struct pdx_shared_image *oldest = TAILQ_FIRST(&images->unused), *next;
	     oldest && images->unused_bytes > bytes; oldest = next) {
		next = TAILQ_NEXT(oldest, link);
		leave_unused(images, oldest);
		destroy(images, oldest);
	}
}

bool pdx_images_drop_unused(struct pdx_images *images)
{
	pthread_mutex_lock(&images->lock);

	bool any = images->unused_bytes;

	trim(images, 0);
	pthread_mutex_unlock(&images->lock);
	return any;
}

static struct current_image *find_current(struct pdx_images *images, const struct pdx_elf *elf,
					  const char *recorded_path)
{
	const struct stat *file = &elf->file.status;
	struct image_key key = { .recorded_path = pdx_intern(&images->strings, recorded_path),
				 .build_id = pdx_intern(&images->strings, elf->id_text),
				 .device = file->st_dev,
				 .inode = file->st_ino,
				 .size = elf->size,
				 .seconds = (uint64_t)file->st_mtim.tv_sec,
				 .nanoseconds = (uint64_t)file->st_mtim.tv_nsec };

	return key.recorded_path && key.build_id ? pdx_map_insert(&images->current, &key, NULL)
						 : NULL;
}

/* Takes over elf. NULL if memory ran out. */
static struct pdx_shared_image *find_or_make(struct pdx_images *images, struct pdx_elf *elf,
					     const struct pdx_elf_source *source)
{
	struct current_image *current = find_current(images, elf, source->recorded_path);
	struct pdx_error err;

	if (current && current->shared && !current->shared->image->out_of_memory) {
		pdx_elf_close(elf);
		if (!current->shared->borrowers)
			leave_unused(images, current->shared);
		return current->shared;
	}

	struct pdx_shared_image *shared = current ? calloc(1, sizeof(*shared)) : NULL;

	if (!shared) {
		pdx_elf_close(elf);
		return NULL;
	}
	if (pdx_elf_image_new(&shared->image, elf, source, &err) != PDX_OK) {
		free(shared);
		return NULL;
	}
	shared->key = current->key;
	return current->shared = shared;
}

enum pdx_status pdx_images_borrow(struct pdx_images *images, struct pdx_elf *elf,
				  const struct pdx_elf_source *source,
				  struct pdx_shared_image **shared, struct pdx_error *err)
{
	pthread_mutex_lock(&images->lock);
	*shared = find_or_make(images, elf, source);
	if (*shared)
		(*shared)->borrowers++;
	pthread_mutex_unlock(&images->lock);
	return *shared ? PDX_OK : pdx_fail_memory(err);
}

struct pdx_image *pdx_shared_image(const struct pdx_shared_image *shared)
{
	return shared->image;
}

void pdx_images_give_back(struct pdx_images *images, struct pdx_shared_image *const *shared,
			  size_t count)
{
	uint64_t latest = 0;

	pthread_mutex_lock(&images->lock);
	for (size_t i = 0; i < count; i++) {
		if (--shared[i]->borrowers)
			continue;
		if (shared[i]->image->out_of_memory) {
			destroy(images, shared[i]);
			continue;
		}
		shared[i]->footprint = pdx_elf_image_footprint(shared[i]->image);
		shared[i]->footprint = PDX_MAX(shared[i]->footprint, (uint64_t)LEAST_FOOTPRINT);
		latest += shared[i]->footprint;
		TAILQ_INSERT_TAIL(&images->unused, shared[i], link);
	}
	images->unused_bytes += latest;
	trim(images, PDX_MAX(images->budget, latest));
	pthread_mutex_unlock(&images->lock);
}
