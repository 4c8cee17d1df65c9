#include "bundle/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

enum { MOST_OPEN_DIRECTORIES = 16 };

/* In a session of its own, so that a signal for the owner's whole group does not reach it. */
static bool spawn_sweeper(struct pdx_scratch_dir *dir, int input)
{
	static const char script[] = "trap '' HUP INT TERM; read -r _; exec rm -rf -- \"$1\"";
	const char *arguments[] = { "sh", "-c", script, "pdx-sweeper", dir->path, NULL };
	const char *environment[] = { "PATH=/usr/bin:/bin", NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);

	bool failed = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID) ||
		      posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) ||
		      posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null",
						       O_WRONLY, 0) ||
		      posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO) ||
		      posix_spawn(&dir->sweeper, "/bin/sh", &actions, &attributes,
				  (char *const *)arguments, (char *const *)environment);

	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return !failed;
}

/* The work can go on without a sweeper: every orderly exit still removes the directory. */
static void start_sweeper(struct pdx_scratch_dir *dir)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return;
	dir->lifeline = ends[1];
	if (!spawn_sweeper(dir, ends[0])) {
		dir->sweeper = 0;
		close(ends[1]);
	}
	close(ends[0]);
}

enum pdx_status pdx_scratch_dir_create(struct pdx_scratch_dir *dir, struct pdx_error *err)
{
	const char *parent = pdx_scratch_root();
	char path[PATH_MAX];

	*dir = (struct pdx_scratch_dir){ 0 };
	snprintf(path, sizeof(path), "%s/pdx.XXXXXX", parent);
	if (!mkdtemp(path))
		return pdx_fail_errno(err, parent,
				      "create a scratch directory (TMPDIR chooses the place)");
	dir->path = realpath(path, NULL);
	if (!dir->path) {
		enum pdx_status status = pdx_fail_errno(err, path, "use a scratch directory");

		rmdir(path);
		return status;
	}
	start_sweeper(dir);
	return PDX_OK;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	remove(path);
	return 0;
}

void pdx_scratch_dir_remove(struct pdx_scratch_dir *dir)
{
	bool removed = !dir->path || nftw(dir->path, remove_one, MOST_OPEN_DIRECTORIES,
					  FTW_DEPTH | FTW_PHYS) == 0;

	if (dir->sweeper) {
		/*
		 * nftw() needs memory. If it fails, a line on its input sets the sweeper to work.
		 */
		if (removed || send(dir->lifeline, "\n", 1, MSG_NOSIGNAL) != 1)
			kill(dir->sweeper, SIGKILL);
		while (waitpid(dir->sweeper, NULL, 0) < 0 && errno == EINTR)
			continue;
		close(dir->lifeline);
	}
	free(dir->path);
	*dir = (struct pdx_scratch_dir){ 0 };
}
