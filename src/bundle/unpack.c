#include "bundle/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "base/out.h"
#include "bundle/libarchive.h"
#include "bundle/name.h"
#include "capture/sniff.h"

enum { COPY_SIZE = 128 << 10 };

struct reader {
	struct pdx_libarchive lib;
	struct archive *archive;
	struct archive_entry *entry; /* NULL at the end */
	struct pdx_unpacked *to;
};

static enum pdx_status fail_to_read(const struct reader *reader, struct pdx_error *err)
{
	int64_t offset = reader->lib.filter_bytes(reader->archive, -1);

	return pdx_fail_at(err, PDX_MALFORMED, offset > 0 ? (uint64_t)offset : PDX_NO_OFFSET,
			   "cannot unpack: %s; copy or pack it again",
			   pdx_libarchive_cause(&reader->lib, reader->archive));
}

/* A warning is about the character set of a name, which is then left as bytes. */
static enum pdx_status next_entry(struct reader *reader, struct pdx_error *err)
{
	int result = reader->lib.read_next_header(reader->archive, &reader->entry);

	if (result == ARCHIVE_EOF)
		reader->entry = NULL;
	else if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
		return fail_to_read(reader, err);
	return PDX_OK;
}

/* Stops at the first entry. */
static enum pdx_status open_reader(struct reader *reader, const struct pdx_file *file,
				   struct pdx_error *err)
{
	const struct pdx_libarchive *lib = &reader->lib;

	PDX_TRY(pdx_libarchive_load(&reader->lib, err));
	reader->archive = pdx_libarchive_reader(lib);
	if (!reader->archive)
		return pdx_fail_memory(err);
	if (lib->read_open_memory(reader->archive, file->bytes, file->size) != ARCHIVE_OK)
		return fail_to_read(reader, err);
	return next_entry(reader, err);
}

static void close_reader(const struct reader *reader)
{
	if (reader->archive)
		reader->lib.read_free(reader->archive);
}

static enum pdx_status count_entry(struct pdx_unpacked *to, struct pdx_error *err)
{
	if (++to->entries <= PDX_BUNDLE_MOST_ENTRIES)
		return PDX_OK;
	return pdx_fail(err, PDX_TOO_LARGE, "holds more than %d files and directories",
			PDX_BUNDLE_MOST_ENTRIES);
}

static enum pdx_status refuse_entry(const char *name, const char *fault, struct pdx_error *err)
{
	return pdx_fail(err, PDX_MALFORMED, "is refused: its entry %.300s %s", name, fault);
}

static enum pdx_status fail_to_create(const struct pdx_unpacked *to, const char *name,
				      struct pdx_error *err)
{
	char cause[128];

	if (errno == EEXIST || errno == ENOTDIR)
		return refuse_entry(name, "collides with an earlier one", err);
	return pdx_fail(err, PDX_IO, "cannot unpack %.300s into %s (TMPDIR chooses the place): %s",
			name, to->root, strerror_r(errno, cause, sizeof(cause)));
}

static enum pdx_status make_parents(struct pdx_unpacked *to, const char *name, char path[PATH_MAX],
				    struct pdx_error *err)
{
	if (snprintf(path, PATH_MAX, "%s/%s", to->root, name) >= PATH_MAX)
		return refuse_entry(name, "has too long a name", err);

	char *last = strrchr(path, '/');

	*last = '\0';

	bool exists = access(path, F_OK) == 0;

	*last = '/';
	for (char *slash = path + strlen(to->root); !exists && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(path, 0700) == 0)
			PDX_TRY(count_entry(to, err));
		else if (errno != EEXIST)
			return fail_to_create(to, name, err);
		*slash = '/';
	}
	return PDX_OK;
}

static enum pdx_status fail_too_large(struct pdx_error *err)
{
	return pdx_fail(
		err, PDX_TOO_LARGE,
		"would unpack to more than %d MiB plus %d times its size; if that is right, "
		"decompress it first and give pdx the plain tar file",
		PDX_BUNDLE_ALLOWANCE >> 20, PDX_BUNDLE_MOST_RATIO);
}

static enum pdx_status copy_data(struct reader *reader, struct pdx_unpacked_file *file,
				 struct pdx_out *out, struct pdx_error *err)
{
	struct pdx_unpacked *to = reader->to;

	for (char *room; (room = pdx_out_reserve(out, COPY_SIZE));) {
		la_ssize_t got = reader->lib.read_data(reader->archive, room, COPY_SIZE);
		size_t size = (size_t)got;

		if (got < 0)
			return fail_to_read(reader, err);
		if (!got)
			break;
		if (size > to->most_bytes - to->bytes)
			return fail_too_large(err);
		if (!file->size)
			file->capture = pdx_sniff((const uint8_t *)room, size) == PDX_KIND_CAPTURE;
		file->crc32 = (uint32_t)crc32_z(file->crc32, (const Bytef *)room, size);
		file->size += size;
		to->bytes += size;
		pdx_out_commit(out, room + size);
	}
	if (pdx_out_flush(out, err) == PDX_OK)
		return PDX_OK;
	errno = out->failure;
	return fail_to_create(to, file->key, err);
}

static enum pdx_status unpack_file(struct reader *reader, const char *name, struct pdx_error *err)
{
	struct pdx_unpacked *to = reader->to;
	struct pdx_unpacked_file *file = pdx_map_insert(&to->files, &name, NULL);
	char path[PATH_MAX];

	if (!file)
		return pdx_fail_memory(err);
	if ((uint64_t)reader->lib.entry_size(reader->entry) > to->most_bytes - to->bytes)
		return fail_too_large(err);
	PDX_TRY(make_parents(to, name, path, err));

	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return fail_to_create(to, name, err);

	struct pdx_out out = pdx_out_to_fd(fd, path);
	enum pdx_status status = copy_data(reader, file, &out, err);

	/* With one time for all, no file seems to have changed after another was made. */
	futimens(fd, (const struct timespec[2]){ 0 });
	pdx_out_fini(&out);
	if (close(fd) && status == PDX_OK)
		return fail_to_create(to, name, err);
	return status;
}

/* Follows path from the directory in `place`, on behalf of an entry. */
static enum pdx_status follow(struct pdx_unpacked *to, char place[PDX_BUNDLE_NAME_SIZE],
			      const char *path, const char *entry, const char **name,
			      struct pdx_error *err)
{
	enum pdx_name_fault fault = pdx_bundle_name_append(place, path);

	if (*path == '/' || fault == PDX_NAME_CLIMBS_OUT)
		return refuse_entry(entry, "reaches outside it", err);
	if (fault == PDX_NAME_TOO_LONG)
		return refuse_entry(entry, "has too long a name", err);
	*name = pdx_intern(&to->names, place);
	return *name ? PDX_OK : pdx_fail_memory(err);
}

/* The target of a symbolic link starts at the link's directory, that of a hard link at the top. */
static enum pdx_status remember_link(struct pdx_unpacked *to, const char *name, const char *target,
				     bool symbolic, struct pdx_error *err)
{
	struct pdx_unpacked_link link = { .name = name };
	char place[PDX_BUNDLE_NAME_SIZE], path[PATH_MAX];

	snprintf(place, sizeof(place), "%s", symbolic ? name : "");
	pdx_bundle_name_parent(place);
	PDX_TRY(follow(to, place, target, name, &link.target, err));
	/* tar stores a file that it was given twice as a link to itself. */
	if (link.target == name)
		return PDX_OK;
	PDX_TRY(make_parents(to, name, path, err));
	return pdx_vec_push(&to->links, link) ? PDX_OK : pdx_fail_memory(err);
}

static enum pdx_status unpack_entry(struct reader *reader, struct pdx_error *err)
{
	const struct pdx_libarchive *lib = &reader->lib;
	const char *stored = lib->entry_pathname(reader->entry), *name = NULL;
	const char *hard = lib->entry_hardlink(reader->entry);
	const char *symbolic = lib->entry_symlink(reader->entry);
	unsigned type = lib->entry_filetype(reader->entry);
	char place[PDX_BUNDLE_NAME_SIZE] = "";

	if (!stored)
		return refuse_entry("?", "has no name", err);
	/* Headers can be large too, and are no part of any file. */
	if ((uint64_t)lib->filter_bytes(reader->archive, 0) > reader->to->most_bytes)
		return fail_too_large(err);
	PDX_TRY(count_entry(reader->to, err));
	PDX_TRY(follow(reader->to, place, stored, stored, &name, err));
	if (type == AE_IFREG && !hard)
		return unpack_file(reader, name, err);
	/* Skipping data would decompress it, out of reach of the limit. */
	if (lib->entry_size(reader->entry))
		return refuse_entry(name, "has data, and is no regular file", err);
	if (hard || symbolic)
		return remember_link(reader->to, name, hard ? hard : symbolic, !hard, err);
	return type == AE_IFDIR ? PDX_OK : refuse_entry(name, "is a device or a FIFO", err);
}

enum pdx_status pdx_unpack_files(struct pdx_unpacked *unpacked, const struct pdx_file *archive,
				 struct pdx_error *err)
{
	struct reader reader = { .to = unpacked };
	enum pdx_status status = open_reader(&reader, archive, err);

	while (status == PDX_OK && reader.entry) {
		status = unpack_entry(&reader, err);
		if (status == PDX_OK)
			status = next_entry(&reader, err);
	}
	close_reader(&reader);
	return status;
}

/* Each target is absolute and free of "..", so that no chain of links leads above the root. */
enum pdx_status pdx_unpack_links(struct pdx_unpacked *unpacked, struct pdx_error *err)
{
	char path[PATH_MAX], target[PATH_MAX];

	pdx_vec_each (link, &unpacked->links) {
		if (snprintf(path, PATH_MAX, "%s/%s", unpacked->root, link->name) >= PATH_MAX ||
		    snprintf(target, PATH_MAX, "%s/%s", unpacked->root, link->target) >= PATH_MAX)
			return refuse_entry(link->name, "has too long a name", err);
		/* perf archive lists a link once for each path that has its build id. */
		if (symlink(target, path) && errno != EEXIST)
			return fail_to_create(unpacked, link->name, err);
	}
	return PDX_OK;
}

struct pdx_unpacked pdx_unpacked(const char *root, uint64_t packed_size)
{
	return (struct pdx_unpacked){
		.root = root,
		.files = PDX_MAP(struct pdx_unpacked_file),
		.most_bytes = pdx_most_unpacked(packed_size),
	};
}

enum pdx_status pdx_unpacked_find(struct pdx_unpacked *unpacked, const char *name,
				  const struct pdx_unpacked_file **file, struct pdx_error *err)
{
	const char *key = pdx_intern(&unpacked->names, name);

	*file = key ? pdx_map_find(&unpacked->files, &key) : NULL;
	return key ? PDX_OK : pdx_fail_memory(err);
}

void pdx_unpacked_fini(struct pdx_unpacked *unpacked)
{
	pdx_map_fini(&unpacked->files);
	pdx_vec_fini(&unpacked->links);
	pdx_strings_fini(&unpacked->names);
}
