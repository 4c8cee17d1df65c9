#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/draft.h"
#include "base/file.h"
#include "support/run.h"

Test(draft, replaces_its_target_only_when_published)
{
	const char *path = write_scratch_text("d/result", "old");
	struct pdx_draft draft;
	struct pdx_error err;

	cr_assert_eq(pdx_draft_open(&draft, path, &err), PDX_OK);
	pdx_out_repeat(&draft.out, 'x', 1 << 20);
	pdx_draft_discard(&draft);
	cr_expect_str_eq(read_whole(path, NULL), "old");

	cr_assert_eq(pdx_draft_open(&draft, path, &err), PDX_OK);
	pdx_out_printf(&draft.out, "%300s", "new");
	cr_expect_str_eq(read_whole(path, NULL), "old");
	cr_assert_eq(pdx_draft_publish(&draft, &err), PDX_OK);
	cr_expect_str_eq(read_whole(path, NULL), formatted("%300s", "new"));
	cr_expect_str_eq(run_ok("ls -A $SCRATCH/d"), "result\n");
}

Test(draft, keeps_a_link_and_the_permissions)
{
	const char *target = write_scratch_text("target", "old");
	struct pdx_draft draft;
	struct pdx_error err;

	cr_assert(chmod(target, 0600) == 0 && symlink("target", scratch("link")) == 0);
	cr_assert_eq(pdx_draft_open(&draft, scratch("link"), &err), PDX_OK);
	pdx_out_string(&draft.out, "new");
	cr_assert_eq(pdx_draft_publish(&draft, &err), PDX_OK);
	cr_expect_str_eq(run_ok("cd $SCRATCH; readlink link; stat -c %%a target; cat target"),
			 "target\n600\nnew");
}

Test(file, only_a_regular_file_is_mapped)
{
	const struct {
		const char *path;
		enum pdx_status status;
		const char *cause;
	} cases[] = {
		{ scratch("fifo"), PDX_UNSUPPORTED, "a FIFO" },
		{ "/dev/zero", PDX_UNSUPPORTED, "a device" },
		{ scratch("."), PDX_UNSUPPORTED, "a directory" },
		{ scratch("absent"), PDX_NOT_FOUND, "No such file" },
	};

	cr_assert_eq(mkfifo(scratch("fifo"), 0600), 0);
	for (size_t i = 0; i < PDX_COUNT(cases); i++) {
		struct pdx_file file;
		struct pdx_error err;

		cr_assert_eq(pdx_file_map(&file, cases[i].path, &err), cases[i].status);
		cr_expect_str_eq(err.file, cases[i].path);
		expect_contains(err.message, cases[i].cause);
	}
}

Test(file, a_system_call_without_memory_is_no_io_error)
{
	struct pdx_error err;

	errno = ENOMEM;
	cr_expect_eq(pdx_fail_errno(&err, "f", "map"), PDX_NO_MEMORY);
	cr_expect_eq(err.status, PDX_NO_MEMORY);
	errno = EACCES;
	cr_expect_eq(pdx_fail_errno(&err, "f", "map"), PDX_IO);
}
