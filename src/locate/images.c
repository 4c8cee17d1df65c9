#include "locate/images.h"

#include <pthread.h>

#include "base/strings.h"

/*
 * The recorded path is part of the key, because debug files are looked for beside it. Otherwise
 * the result for one capture could depend on which other capture came first.
 */
struct shared_image {
	struct shared_key {
		const char *recorded_path; /* interned */
		const char *build_id;	   /* likewise */
		uint64_t device, inode, size, seconds, nanoseconds;
	} key;
	struct pdx_image *image;
};

struct pdx_images {
	struct pdx_search search;
	const char *home_cache;
	pthread_mutex_t lock;
	struct pdx_strings strings;
	struct pdx_map shared;
	PDX_VEC(struct pdx_image *) all; /* with those that were replaced, but may be in use */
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
	made->shared = PDX_MAP(struct shared_image);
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
	pdx_vec_each (image, &images->all)
		pdx_image_free(*image);
	pdx_vec_fini(&images->all);
	pdx_map_fini(&images->shared);
	pdx_strings_fini(&images->strings);
	pthread_mutex_destroy(&images->lock);
	free(images);
}

struct pdx_roots pdx_images_roots(const struct pdx_images *images, const char *bundle)
{
	return (struct pdx_roots){ &images->search, images->home_cache, bundle };
}

static struct shared_image *find_entry(struct pdx_images *images, const struct pdx_elf *elf,
				       const char *recorded_path)
{
	const struct stat *file = &elf->file.status;
	struct shared_key key = { .recorded_path = pdx_intern(&images->strings, recorded_path),
				  .build_id = pdx_intern(&images->strings, elf->id_text),
				  .device = file->st_dev,
				  .inode = file->st_ino,
				  .size = elf->size,
				  .seconds = (uint64_t)file->st_mtim.tv_sec,
				  .nanoseconds = (uint64_t)file->st_mtim.tv_nsec };

	return key.recorded_path && key.build_id ? pdx_map_insert(&images->shared, &key, NULL)
						 : NULL;
}

enum pdx_status pdx_images_share(struct pdx_images *images, struct pdx_elf *elf,
				 const struct pdx_elf_source *source, struct pdx_image **image,
				 struct pdx_error *err)
{
	pthread_mutex_lock(&images->lock);

	struct shared_image *shared = find_entry(images, elf, source->recorded_path);
	enum pdx_status status = PDX_OK;

	if (!shared || !pdx_vec_reserve(&images->all, images->all.count + 1)) {
		pdx_elf_close(elf);
		status = pdx_fail_memory(err);
	} else if (shared->image && !shared->image->out_of_memory) {
		pdx_elf_close(elf);
	} else {
		status = pdx_elf_image_new(&shared->image, elf, source, err);
		if (status == PDX_OK)
			images->all.items[images->all.count++] = shared->image;
	}
	if (status == PDX_OK)
		*image = shared->image;
	pthread_mutex_unlock(&images->lock);
	return status;
}
