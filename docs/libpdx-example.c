/*
 * Prints the hottest functions of a capture and, if it is traced, how many calls were made.
 *
 *	cc libpdx-example.c $(pkg-config --cflags --libs pdx) -o hottest
 *	./hottest perf.data [SYMFS]
 */
#include <inttypes.h>
#include <pdx/pdx.h>
#include <stdio.h>

static enum pdx_status print_hottest(struct pdx_input *input, struct pdx_error *err)
{
	struct pdx_profile *profile;
	struct pdx_rows *rows = NULL;
	enum pdx_status status = pdx_profile_new(&profile, input, "symbol", NULL, err);

	if (status == PDX_OK)
		status = pdx_rows_new(&rows, profile, NULL, err);
	for (size_t i = 0; rows && i < pdx_rows_count(rows) && i < 5; i++) {
		const struct pdx_row *row = pdx_rows_at(rows, i);

		printf("%6.2f%% %10" PRIu64 "  %s\n", 100 * row->share, row->count,
		       row->values[0] ? row->values[0] : "[unknown]");
	}
	pdx_rows_free(rows);
	pdx_profile_free(profile);
	return status;
}

static enum pdx_status print_calls(struct pdx_input *input, struct pdx_error *err)
{
	struct pdx_trace *trace;
	const struct pdx_trace_event *event;
	uint64_t calls = 0;
	enum pdx_status status = pdx_trace_open(&trace, input, NULL, err);

	if (status == PDX_UNSUPPORTED) /* there is no trace */
		return PDX_OK;
	while (status == PDX_OK && (status = pdx_trace_next(trace, &event, err)) == PDX_OK && event)
		calls += event->branch == PDX_BRANCH_CALL;
	if (status == PDX_OK)
		printf("%" PRIu64 " calls\n", calls);
	pdx_trace_close(trace);
	return status;
}

int main(int argc, char **argv)
{
	const char *symfs[] = { argc > 2 ? argv[2] : NULL, NULL };
	struct pdx_input_options options = { .size = sizeof(options), .symfs = symfs };
	struct pdx_input *input;
	struct pdx_error err;
	enum pdx_severity severity;
	const char *note;
	enum pdx_status status =
		pdx_input_open(&input, argc > 1 ? argv[1] : "perf.data", &options, &err);

	if (status == PDX_OK)
		status = print_hottest(input, &err);
	if (status == PDX_OK)
		status = print_calls(input, &err);
	for (size_t i = 0; input && (note = pdx_input_note(input, i, &severity)); i++)
		if (severity >= PDX_SEVERITY_WARNING)
			fprintf(stderr, "warning: %s\n", note);
	if (status != PDX_OK)
		fprintf(stderr, "error: %s: %s\n", err.file, err.message);
	pdx_input_close(input);
	return status != PDX_OK;
}
