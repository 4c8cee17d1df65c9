#include "analysis/bandwidth/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { FIELDS_FROM_NAME_TO_START = 20, SLACK_SECONDS = 2 };

static time_t seconds_on(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return now.tv_sec;
}

static bool started_before(const char *after_name, const char *directory)
{
	const char *field = after_name;
	struct stat logs;

	for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START; i++)
		field = strchr(field + 1, ' ');
	if (!field || lstat(directory, &logs))
		return false;

	time_t age = seconds_on(CLOCK_BOOTTIME) - strtol(field, NULL, 10) / sysconf(_SC_CLK_TCK);

	return seconds_on(CLOCK_REALTIME) - age <= logs.st_ctime + SLACK_SECONDS;
}

bool pdx_process_name(int64_t pid, const char *directory, char name[PDX_PROCESS_NAME_SIZE])
{
	char path[64], text[1024] = "";

	snprintf(path, sizeof(path), "/proc/%" PRId64 "/stat", pid);

	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;

	bool was_read = read(fd, text, sizeof(text) - 1) > 0;
	const char *left = strchr(text, '('), *right = strrchr(text, ')');

	close(fd);
	if (!was_read || !left || !right || !started_before(right, directory))
		return false;
	snprintf(name, PDX_PROCESS_NAME_SIZE, "%.*s", (int)(right - left - 1), left + 1);
	return true;
}
