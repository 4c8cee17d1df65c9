/*
 * Calls every function of libpdx, and prints every result but the version and sentences.
 * usage: client SYMFS FILE
 *
 * It is compiled against each release, so call a later function under #ifdef HAS_pdx_NAME.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <pdx/pdx.h>

enum { MAX_EVENTS = 30000 };

static const char *text(const char *string)
{
	return string ? string : "(null)";
}

static bool succeeded(const char *what, enum pdx_status status, const struct pdx_error *err)
{
	printf("%s: %d\n", what, (int)status);
	if (status != PDX_OK)
		printf("error %d at %" PRIx64 " in '%s', explained %d\n", (int)err->status,
		       err->offset, err->file, err->message[0] != '\0');
	return status == PDX_OK;
}

static void print_notes(const struct pdx_input *input)
{
	enum pdx_severity severity, worst = PDX_SEVERITY_INFO;

	/* Notes may be reworded, split or added; how bad the worst is may not change. */
	for (size_t i = 0; pdx_input_note(input, i, &severity); i++)
		if (severity > worst)
			worst = severity;
	printf("worst note %d, partial %d\n", (int)worst, pdx_input_is_partial(input));
}

static void print_rows(const struct pdx_profile *profile, const char *keys, size_t key_count)
{
	struct pdx_rows *rows;
	struct pdx_error err;
	const struct pdx_row *row;

	if (!succeeded("rows", pdx_rows_new(&rows, profile, keys, &err), &err))
		return;
	printf("%zu rows\n", pdx_rows_count(rows));
	for (size_t i = 0; (row = pdx_rows_at(rows, i)); i++) {
		printf("%s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %.12g %d", row->event,
		       row->count, row->weight, row->self_count, row->self_weight, row->share,
		       row->traced);
		for (size_t key = 0; key < key_count; key++)
			printf("|%s", text(row->values[key]));
		putchar('\n');
	}
	pdx_rows_free(rows);
}

static void print_profile(struct pdx_input *input, const char *keys,
			  const struct pdx_profile_options *options)
{
	struct pdx_profile *profile;
	struct pdx_error err;
	size_t key_count = 1;

	for (const char *at = keys; (at = strchr(at, ',')); at++)
		key_count++;
	if (!succeeded(keys, pdx_profile_new(&profile, input, keys, options, &err), &err))
		return;
	print_rows(profile, NULL, key_count);
	print_rows(profile, "symbol", 1);
	pdx_profile_free(profile);
	print_notes(input);
}

static void print_location(const struct pdx_location *location)
{
	if (location)
		printf(" [%" PRIx64 " %s %s+%" PRIx64 " %d %" PRIx64 "]", location->ip,
		       text(location->dso), text(location->symbol), location->offset,
		       location->has_address, location->has_address ? location->address : 0);
}

static void print_trace(struct pdx_input *input, const struct pdx_trace_options *options)
{
	struct pdx_trace *trace;
	struct pdx_error err;
	const struct pdx_trace_event *event;
	enum pdx_status status = PDX_OK;

	if (!succeeded("trace", pdx_trace_open(&trace, input, options, &err), &err))
		return;
	for (int i = 0; i < MAX_EVENTS; i++) {
		status = pdx_trace_next(trace, &event, &err);
		if (!event)
			break;
		printf("%d %d %" PRIu64 " %" PRId32 "/%" PRId32 " %" PRId32 " %s %" PRIx64 " %d",
		       (int)event->kind, (int)event->branch, event->time, event->pid, event->tid,
		       event->cpu, text(event->comm), event->payload, event->cause != NULL);
		print_location(event->at);
		print_location(event->to);
		putchar('\n');
	}
	succeeded("walk", status, &err);
	pdx_trace_close(trace);
	print_notes(input);
}

static void print_selected(struct pdx_input *input)
{
	static const char *const comms[] = { "summarise", "alpha", NULL };
	static const char *const dsos[] = { "fractal", "alpha", NULL };
	static const char *const symbols[] = { "checksum", "start", NULL };
	static const struct pdx_selection selections[] = {
		{ .size = sizeof(struct pdx_selection), .pid = "4101,24371" },
		{ .size = sizeof(struct pdx_selection), .tid = "4102,24370" },
		{ .size = sizeof(struct pdx_selection), .cpu = "1-2" },
		{ .size = sizeof(struct pdx_selection), .time = "10%-20%" },
		{ .size = sizeof(struct pdx_selection), .comms = comms },
		{ .size = sizeof(struct pdx_selection), .dsos = dsos },
		{ .size = sizeof(struct pdx_selection), .symbols = symbols },
		{ .size = sizeof(struct pdx_selection), .cpu = "wrong" },
	};

	for (size_t i = 0; i < sizeof(selections) / sizeof(selections[0]); i++) {
		struct pdx_profile_options profile = { .size = sizeof(profile),
						       .selection = &selections[i] };
		struct pdx_trace_options trace = { .size = sizeof(trace),
						   .selection = &selections[i] };

		print_profile(input, "tid,cpu,symbol", &profile);
		print_trace(input, &trace);
	}
}

static void print_input(struct pdx_input *input)
{
	static const char *const events[] = { "page-faults", NULL };
	struct pdx_profile_options children = { .size = sizeof(children),
						.flags = PDX_PROFILE_CHILDREN };
	struct pdx_profile_options faults = { .size = sizeof(faults),
					      .events = events,
					      .threads = 1 };
	struct pdx_trace_options everything = { .size = sizeof(everything),
						.kinds = PDX_TRACE_INSTRUCTION | PDX_TRACE_BRANCH |
							 PDX_TRACE_PTWRITE | PDX_TRACE_GAP };

	print_notes(input);
	print_profile(input, "comm,dso", NULL);
	print_profile(input,
		      "capture,event,comm,pid,tid,cpu,dso,buildid,symbol,address,file,line,inline,"
		      "insn,mnemonic,category,isa,width,vectors,level",
		      NULL);
	print_profile(input, "symbol", &children);
	print_profile(input, "symbol", &faults);
	print_profile(input, "no-such-key", NULL);
	print_trace(input, NULL);
	print_trace(input, &everything);
	print_selected(input);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	const char *symfs[] = { argv[1], NULL };
	struct pdx_input_options options = { .size = sizeof(options), .symfs = symfs };
	struct pdx_input *input;
	struct pdx_error err;

	printf("has a version %d\n", pdx_version()[0] != '\0');
	if (succeeded("open", pdx_input_open(&input, argv[2], &options, &err), &err))
		print_input(input);
	pdx_input_close(input);
	pdx_trace_close(NULL);
	pdx_rows_free(NULL);
	pdx_profile_free(NULL);
	return 0;
}
