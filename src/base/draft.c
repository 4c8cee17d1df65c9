#include "base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

enum { NAME_ATTEMPTS = 1000, OWN_FD_SIZE = 32 };

static int directory_length(const char *path)
{
	return (int)(pdx_base_name(path) - path);
}

static const char *own_fd_path(int fd, char path[OWN_FD_SIZE])
{
	snprintf(path, OWN_FD_SIZE, "/proc/self/fd/%d", fd);
	return path;
}

/* Gives the open draft a hidden name, or creates it under one. */
static bool take_temporary_name(struct pdx_draft *draft)
{
	char source[OWN_FD_SIZE];

	for (unsigned attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
		char *name;
		int result;

		if (asprintf(&name, "%.*s.pdx-draft.%d.%u", directory_length(draft->target),
			     draft->target, gettid(), attempt) < 0)
			return false;
		if (draft->out.fd >= 0)
			result = linkat(AT_FDCWD, own_fd_path(draft->out.fd, source), AT_FDCWD,
					name, AT_SYMLINK_FOLLOW);
		else
			result = draft->out.fd =
				open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		if (result >= 0) {
			draft->temporary = name;
			return true;
		}
		free(name);
		if (errno != EEXIST)
			return false;
	}
	return false;
}

static int open_nameless(const char *target)
{
	char directory[PATH_MAX], path[OWN_FD_SIZE];

	if (snprintf(directory, PATH_MAX, "%.*s.", directory_length(target), target) >= PATH_MAX)
		return -1;

	int fd = open(directory, O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);

	/* Without /proc, the file could never be given a name. */
	if (fd >= 0 && access(own_fd_path(fd, path), F_OK)) {
		close(fd);
		return -1;
	}
	return fd;
}

static bool create(struct pdx_draft *draft, const char *path)
{
	struct stat older;
	bool exists = stat(path, &older) == 0;

	if (exists && !S_ISREG(older.st_mode)) {
		draft->out.fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		return draft->out.fd >= 0;
	}
	/* A symbolic link keeps pointing at the result. */
	draft->target = exists ? realpath(path, NULL) : strdup(path);
	if (!draft->target)
		return false;
	draft->out.fd = open_nameless(draft->target);
	if (draft->out.fd < 0 && !take_temporary_name(draft))
		return false;
	if (exists)
		fchmod(draft->out.fd, older.st_mode & 0777);
	return true;
}

enum pdx_status pdx_draft_open(struct pdx_draft *draft, const char *path, struct pdx_error *err)
{
	*draft = (struct pdx_draft){ .out = pdx_out_to_fd(-1, path) };
	if (create(draft, path))
		return PDX_OK;

	enum pdx_status status = pdx_fail_errno(err, path, "create");

	pdx_draft_discard(draft);
	return status;
}

static enum pdx_status replace_target(struct pdx_draft *draft, struct pdx_error *err)
{
	PDX_TRY(pdx_out_flush(&draft->out, err));
	if (!draft->target)
		return PDX_OK;
	if (!draft->temporary && !take_temporary_name(draft))
		return pdx_fail_errno(err, draft->out.name, "create");

	/* Network file systems report a full disk only now. */
	int closed = close(draft->out.fd);

	draft->out.fd = -1;
	if (closed || rename(draft->temporary, draft->target))
		return pdx_fail_errno(err, draft->out.name, "write");
	free(draft->temporary);
	draft->temporary = NULL;
	return PDX_OK;
}

enum pdx_status pdx_draft_publish(struct pdx_draft *draft, struct pdx_error *err)
{
	enum pdx_status status = replace_target(draft, err);

	pdx_draft_discard(draft);
	return status;
}

void pdx_draft_discard(struct pdx_draft *draft)
{
	if (draft->out.fd >= 0)
		close(draft->out.fd);
	if (draft->temporary)
		unlink(draft->temporary);
	free(draft->temporary);
	free(draft->target);
	pdx_out_fini(&draft->out);
	*draft = (struct pdx_draft){ .out = pdx_out_to_memory() };
}
