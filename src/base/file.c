#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/out.h"

enum { COPY_SIZE = 64 << 10 };

static enum pdx_status refuse_irregular(const char *path, mode_t mode, struct pdx_error *err)
{
	const char *kind = S_ISDIR(mode)    ? "a directory"
			   : S_ISFIFO(mode) ? "a FIFO"
			   : S_ISSOCK(mode) ? "a socket"
					    : "a device";

	pdx_error_set(err, PDX_UNSUPPORTED, PDX_NO_OFFSET, "is %s, not a regular file", kind);
	pdx_error_in_file(PDX_UNSUPPORTED, path, err);
	return PDX_UNSUPPORTED;
}

static enum pdx_status fail_to_open(const char *path, struct pdx_error *err)
{
	bool absent = errno == ENOENT || errno == ENOTDIR;
	enum pdx_status status = pdx_fail_errno(err, path, "open");

	return err->status = absent ? PDX_NOT_FOUND : status;
}

enum pdx_status pdx_open_regular(const char *path, int *fd, struct stat *status,
				 struct pdx_error *err)
{
	/* Look first, since opening a device can have effects; then again, in case of a swap. */
	if (stat(path, status))
		return fail_to_open(path, err);
	if (!S_ISREG(status->st_mode))
		return refuse_irregular(path, status->st_mode, err);
	*fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (*fd < 0)
		return fail_to_open(path, err);
	if (fstat(*fd, status) || !S_ISREG(status->st_mode)) {
		close(*fd);
		return refuse_irregular(path, status->st_mode, err);
	}
	return PDX_OK;
}

enum pdx_status pdx_file_map_fd(struct pdx_file *file, int fd, const char *name,
				struct pdx_error *err)
{
	*file = (struct pdx_file){ .bytes = (const uint8_t *)"" };
	if (fstat(fd, &file->status))
		return pdx_fail_errno(err, name, "read");
	if (!file->status.st_size)
		return PDX_OK;

	void *bytes = mmap(NULL, (size_t)file->status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return pdx_fail_errno(err, name, "map");
	file->bytes = bytes;
	file->size = (size_t)file->status.st_size;
	return PDX_OK;
}

enum pdx_status pdx_file_map(struct pdx_file *file, const char *path, struct pdx_error *err)
{
	int fd = -1;

	*file = (struct pdx_file){ 0 };
	PDX_TRY(pdx_open_regular(path, &fd, &file->status, err));

	enum pdx_status status = pdx_file_map_fd(file, fd, path, err);

	close(fd);
	return status;
}

const char *pdx_scratch_root(void)
{
	const char *directory = getenv("TMPDIR");

	return directory && *directory ? directory : "/tmp";
}

enum pdx_status pdx_scratch_file(int *fd, struct pdx_error *err)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/pdx.XXXXXX", pdx_scratch_root());
	*fd = mkostemp(path, O_CLOEXEC);
	if (*fd < 0)
		return pdx_fail_errno(err, pdx_scratch_root(),
				      "create a scratch file (TMPDIR chooses the place)");
	unlink(path);
	return PDX_OK;
}

static enum pdx_status copy_stream(int from, const char *name, struct pdx_out *to,
				   struct pdx_error *err)
{
	for (char *room; (room = pdx_out_reserve(to, COPY_SIZE));) {
		ssize_t size = read(from, room, COPY_SIZE);

		if (size == 0)
			break;
		if (size > 0)
			pdx_out_commit(to, room + size);
		else if (errno != EINTR)
			return pdx_fail_errno(err, name, "read");
	}
	return pdx_out_flush(to, err);
}

static enum pdx_status map_stream(struct pdx_file *file, int fd, const char *name,
				  struct pdx_error *err)
{
	int scratch;

	PDX_TRY(pdx_scratch_file(&scratch, err));

	struct pdx_out copy = pdx_out_to_fd(scratch, pdx_scratch_root());
	enum pdx_status status = copy_stream(fd, name, &copy, err);

	if (status == PDX_OK)
		status = pdx_file_map_fd(file, scratch, name, err);
	pdx_out_fini(&copy);
	close(scratch);
	return status;
}

static enum pdx_status map_any(struct pdx_file *file, int fd, const char *name,
			       struct pdx_error *err)
{
	if (fstat(fd, &file->status))
		return pdx_fail_errno(err, name, "read");

	mode_t mode = file->status.st_mode;

	if (S_ISREG(mode) && lseek(fd, 0, SEEK_CUR) == 0)
		return pdx_file_map_fd(file, fd, name, err);
	if (S_ISREG(mode) || S_ISFIFO(mode) || S_ISSOCK(mode))
		return map_stream(file, fd, name, err);
	return refuse_irregular(name, mode, err);
}

enum pdx_status pdx_file_map_input(struct pdx_file *file, const char *path, struct pdx_error *err)
{
	*file = (struct pdx_file){ 0 };
	if (pdx_equal(path, "-"))
		return map_any(file, STDIN_FILENO, "standard input", err);

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return fail_to_open(path, err);

	enum pdx_status status = map_any(file, fd, path, err);

	close(fd);
	return status;
}

void pdx_file_unmap(struct pdx_file *file)
{
	if (file->size)
		munmap((void *)file->bytes, file->size);
	*file = (struct pdx_file){ 0 };
}

void pdx_file_drop_pages(const struct pdx_file *file)
{
	if (file->size)
		madvise((void *)file->bytes, file->size, MADV_DONTNEED);
}
