#include "capture/tracepoint/trace_text.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

#include "base/out.h"

enum {
	TEXTS_SIZE = 16 << 20,
	TEXT_MAX = 256 << 10,
	RAW_ROOM = 2 * (UINT16_MAX + 1), /* as far as a field's offset and size can reach */
	CHILD_SECONDS = 2,		 /* of CPU time */
	EXIT_NO_MEMORY = ENOMEM,
	FAILURES_MAX = 3, /* after which the library is left out altogether */
};

struct item {
	const struct pdx_tracepoint *tracepoint;
	size_t tag;
	size_t raw_at, raw_size;
	bool swap;
};

/* What the child leaves for its parent. An empty text asks for the plain form. */
struct results {
	volatile size_t count;
	volatile bool finished;
	char texts[TEXTS_SIZE];
};

struct pdx_trace_batch {
	const struct pdx_tracing *tracing;
	pdx_kernel_symbol_fn *name_symbol;
	void *context;
	struct pdx_diagnostics *diags;
	PDX_VEC(struct item) items;
	struct pdx_out raw, plain;
	struct results *results;
	const struct pdx_tracepoint *failed[FAILURES_MAX];
	size_t failures;
};

enum pdx_status pdx_trace_batch_new(struct pdx_trace_batch **batch,
				    const struct pdx_capture *capture,
				    pdx_kernel_symbol_fn *name_symbol, void *context,
				    struct pdx_diagnostics *diags, struct pdx_error *err)
{
	struct pdx_trace_batch *made = malloc(sizeof(*made));
	void *shared = made ? mmap(NULL, sizeof(struct results), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0)
			    : MAP_FAILED;

	*batch = NULL;
	if (shared == MAP_FAILED) {
		free(made);
		return pdx_fail_memory(err);
	}
	*made = (struct pdx_trace_batch){
		.tracing = pdx_capture_tracing(capture),
		.name_symbol = name_symbol,
		.context = context,
		.diags = diags,
		.raw = pdx_out_to_memory(),
		.plain = pdx_out_to_memory(),
		.results = shared,
	};
	*batch = made;
	return PDX_OK;
}

void pdx_trace_batch_free(struct pdx_trace_batch *batch)
{
	if (!batch)
		return;
	munmap(batch->results, sizeof(*batch->results));
	pdx_vec_fini(&batch->items);
	pdx_out_fini(&batch->raw);
	pdx_out_fini(&batch->plain);
	free(batch);
}

enum pdx_status pdx_trace_batch_add(struct pdx_trace_batch *batch, const struct pdx_record *sample,
				    size_t tag, struct pdx_error *err)
{
	struct pdx_cursor raw = sample->parts.raw;
	struct item item = { sample->event->tracepoint, tag, batch->raw.used, raw.left, raw.swap };

	pdx_out_bytes(&batch->raw, raw.next, raw.left);
	pdx_out_char(&batch->raw, 0); /* so that even empty data has an address */
	return !batch->raw.failure && pdx_vec_push(&batch->items, item) ? PDX_OK
									: pdx_fail_memory(err);
}

static struct pdx_cursor raw_of(const struct pdx_trace_batch *batch, const struct item *item)
{
	struct pdx_cursor raw = pdx_cursor(batch->raw.bytes + item->raw_at, item->raw_size, 0);

	raw.swap = item->swap;
	return raw;
}

static bool library_may_format(const struct pdx_trace_batch *batch, const struct item *item)
{
	for (size_t i = 0; i < batch->failures; i++)
		if (batch->failed[i] == item->tracepoint)
			return false;
	for (size_t i = 0; i < item->tracepoint->field_count; i++)
		if (pdx_field_bytes(&item->tracepoint->fields[i], raw_of(batch, item)).failed)
			return false;
	return true;
}

static char *resolve(void *context, unsigned long long *address, char **module)
{
	const struct pdx_trace_batch *batch = context;
	uint64_t start = *address;
	const char *name = batch->name_symbol(batch->context, &start);

	*address = start;
	*module = NULL;
	return (char *)name;
}

static struct tep_handle *start_library(struct pdx_trace_batch *batch)
{
	const struct pdx_tracing *tracing = batch->tracing;
	struct pdx_span strings = tracing->printk_formats;
	struct tep_handle *tep = tep_alloc();
	char *text =
		pdx_span_length(strings) ? strndup(strings.start, pdx_span_length(strings)) : NULL;

	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_file_bigendian(tep, tracing->big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(tep, (int)tracing->long_size);
	tep_set_page_size(tep, (int)tracing->page_size);
	if (tep && batch->name_symbol)
		tep_set_function_resolver(tep, resolve, batch);
	if (tep && text)
		tep_parse_printk_formats(tep, text);
	free(text);
	return tep;
}

static void print_item(struct tep_handle *tep, const struct pdx_tracepoint *tracepoint,
		       struct tep_record *record, struct trace_seq *text)
{
	int id = (int)tracepoint->id;

	if (!tep_find_event(tep, id))
		tep_parse_event(tep, tracepoint->format.start, pdx_span_length(tracepoint->format),
				tracepoint->system);

	struct tep_event *event = tep_find_event(tep, id);

	if (event && !((unsigned)event->flags & TEP_EVENT_FL_FAILED) &&
	    tep_data_type(tep, record) == id)
		tep_print_event(tep, text, record, "%s", TEP_PRINT_INFO);
}

/* libtraceevent crashes on some failed allocations and ignores others; only errno tells. */
static void exit_if_out_of_memory(void)
{
	if (errno == ENOMEM)
		_exit(EXIT_NO_MEMORY);
}

static void exit_on_fault(int number)
{
	(void)number;
	/* NOLINTNEXTLINE(bugprone-signal-handler): POSIX lets a handler read errno. */
	_exit(errno == ENOMEM ? EXIT_NO_MEMORY : EXIT_FAILURE);
}

/* A fault must end the child quietly and soon, whatever its parent does about signals. */
static void confine(void)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGXCPU };

	for (size_t i = 0; i < PDX_COUNT(faults); i++)
		signal(faults[i], exit_on_fault);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	setrlimit(RLIMIT_CPU, &(struct rlimit){ CHILD_SECONDS, CHILD_SECONDS });
	close(STDOUT_FILENO);
	close(STDERR_FILENO);
}

/* The child's whole life: formats the items from `first` on, as many as there is room for. */
static __attribute__((noreturn)) void format_in_child(struct pdx_trace_batch *batch, size_t first)
{
	confine();
	errno = 0;

	struct results *results = batch->results;
	struct tep_handle *tep = start_library(batch);
	uint8_t *data = calloc(1, RAW_ROOM);
	struct trace_seq text;

	trace_seq_init(&text);
	exit_if_out_of_memory();
	for (size_t i = first, used = 0;
	     tep && data && i < batch->items.count && used < TEXTS_SIZE - TEXT_MAX; i++) {
		const struct item *item = &batch->items.items[i];
		struct tep_record record = { .data = data, .size = (int)item->raw_size };

		trace_seq_reset(&text);
		memcpy(data, batch->raw.bytes + item->raw_at, item->raw_size + 1);
		if (library_may_format(batch, item))
			print_item(tep, item->tracepoint, &record, &text);
		exit_if_out_of_memory();

		size_t length =
			strnlen(text.buffer, PDX_MIN((size_t)text.len, (size_t)TEXT_MAX - 1));

		while (length && text.buffer[length - 1] == '\n')
			length--;
		memcpy(results->texts + used, text.buffer, length);
		results->texts[used + length] = '\0';
		used += length + 1;
		results->count++;
	}
	results->finished = results->count != 0;
	_exit(0);
}

/* *count is how many texts the child left. */
static enum pdx_status run_child(struct pdx_trace_batch *batch, size_t first, size_t *count,
				 struct pdx_error *err)
{
	struct results *results = batch->results;
	int ending = 0;

	results->count = 0;
	results->finished = false;

	pid_t child = fork();

	if (!child)
		format_in_child(batch, first);
	while (child > 0 && waitpid(child, &ending, 0) < 0 && errno == EINTR)
		continue;
	if (child < 0 ? errno == ENOMEM
		      : WIFEXITED(ending) && WEXITSTATUS(ending) == EXIT_NO_MEMORY)
		return pdx_fail_memory(err);
	*count = PDX_MIN(results->count, batch->items.count - first);
	if (!results->finished && first + *count < batch->items.count) {
		const struct pdx_tracepoint *culprit =
			batch->items.items[first + *count].tracepoint;

		batch->failed[batch->failures++] = culprit;
		if (batch->failures < FAILURES_MAX)
			pdx_diagnose(batch->diags, PDX_SEVERITY_WARNING, TRACEPOINT_UNFORMATTED,
				     .subject = culprit->name);
		else
			pdx_diagnose(batch->diags, PDX_SEVERITY_WARNING,
				     ALL_TRACEPOINTS_UNFORMATTED, .subject = culprit->name);
	}
	return PDX_OK;
}

static void write_value(struct pdx_out *out, const struct pdx_trace_field *field,
			struct pdx_cursor bytes)
{
	if (bytes.failed) {
		pdx_out_string(out, "[missing]");
	} else if (field->is_text) {
		pdx_out_bytes(out, bytes.next, strnlen((const char *)bytes.next, bytes.left));
	} else if (field->element_size) {
		pdx_out_char(out, '{');
		for (const char *comma = ""; bytes.left >= field->element_size; comma = ",") {
			pdx_out_string(out, comma);
			pdx_out_string(out, "0x");
			pdx_out_hex(out, pdx_field_number(&bytes, field->element_size, false));
		}
		pdx_out_char(out, '}');
	} else if (field->is_pointer) {
		pdx_out_string(out, "0x");
		pdx_out_hex(out, pdx_field_number(&bytes, field->size, false));
	} else if (field->is_signed) {
		pdx_out_signed(out, (int64_t)pdx_field_number(&bytes, field->size, true));
	} else {
		pdx_out_decimal(out, pdx_field_number(&bytes, field->size, false));
	}
}

/* NULL if memory ran out. */
static const char *plain_text(struct pdx_trace_batch *batch, const struct item *item)
{
	batch->plain.used = 0;
	for (size_t i = 0; i < item->tracepoint->field_count && batch->plain.used < TEXT_MAX; i++) {
		const struct pdx_trace_field *field = &item->tracepoint->fields[i];

		pdx_out_string(&batch->plain, i ? " " : "");
		pdx_out_string(&batch->plain, field->name);
		pdx_out_char(&batch->plain, '=');
		write_value(&batch->plain, field, pdx_field_bytes(field, raw_of(batch, item)));
	}
	return pdx_out_text(&batch->plain);
}

enum pdx_status pdx_trace_batch_run(struct pdx_trace_batch *batch, pdx_trace_text_fn *take,
				    struct pdx_error *err)
{
	const char *next = NULL;
	size_t ready = 0;

	for (size_t i = 0; i < batch->items.count; i++) {
		const char *text = "";

		while (!ready && batch->failures < FAILURES_MAX) {
			PDX_TRY(run_child(batch, i, &ready, err));
			next = batch->results->texts;
		}
		if (ready) {
			ready--;
			text = next;
			next += strlen(next) + 1;
		}
		if (!*text)
			text = plain_text(batch, &batch->items.items[i]);
		if (!text)
			return pdx_fail_memory(err);
		take(batch->context, batch->items.items[i].tag, text);
	}
	batch->items.count = batch->raw.used = 0;
	return PDX_OK;
}
