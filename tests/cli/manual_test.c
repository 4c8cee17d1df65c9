/* The README and the manual say what the program does. */
#include <stdlib.h>
#include <unistd.h>

#include "support/run.h"

/* Whether the output is the lines shown, where a line "..." stands for any number of them. */
static bool fits(const char *output, const char *shown)
{
	while (*shown && strncmp(shown, "...\n", 4) != 0) {
		size_t length = strcspn(shown, "\n") + 1;

		if (strncmp(output, shown, length) != 0)
			return false;
		output += length;
		shown += length;
	}
	if (!*shown)
		return !*output;
	while (!fits(output, shown + 4)) {
		if (!*output)
			return false;
		output += strcspn(output, "\n") + 1;
	}
	return true;
}

Test(manual, the_readme_shows_real_output)
{
	size_t commands = 0;

	for (const char *at = read_whole("README.md", NULL); (at = strstr(at, "\n$ "));
	     commands++) {
		const char *shown = strchr(at + 1, '\n') + 1, *next = strstr(shown, "\n$ ");
		const char *command = formatted("%.*s", (int)(shown - at - 4), at + 3);

		at = strstr(shown, "\n```");
		at = next && next < at ? next : at;

		const char *output = run_ok("%s", command);

		cr_expect(fits(output, formatted("%.*s", (int)(at + 1 - shown), shown)),
			  "%s prints:\n%s", command, output);
	}
	cr_expect_geq(commands, 2);
}

/* A heading's anchor is in lower case, with dashes for spaces and without other punctuation. */
static bool has_anchor(const char *path, const char *anchor)
{
	return run("sed -n 's/^#\\+ //p' %s | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\\n-' | grep -x %s",
		   path, anchor)
		       .status == 0;
}

Test(manual, every_link_leads_somewhere)
{
	char *links = strdup(run_ok("grep -o '](\\([^):]*\\))' README.md docs/*.md formats/*.md"));
	size_t count = 0;

	for (char *rest = links, *page; (page = strsep(&rest, ":")) && rest; count++) {
		char *anchor = strsep(&rest, ")") + strlen("](");
		const char *target = strsep(&anchor, "#"), *slash = strrchr(page, '/');
		const char *path =
			*target ? formatted("%.*s%s", slash ? (int)(slash + 1 - page) : 0, page,
					    target)
				: page;

		cr_expect(access(path, R_OK) == 0 && (!anchor || has_anchor(path, anchor)),
			  "%s links to %s#%s", page, target, anchor ? anchor : "");
		rest++;
	}
	cr_expect_gt(count, 50);
	free(links);
}
