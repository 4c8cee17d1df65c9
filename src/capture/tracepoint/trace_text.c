#include "capture/tracepoint/trace_text.h"

#include "base/out.h"
#include "capture/tracepoint/child.h"

enum { FAILURES_MAX = 3 }; /* after which the library is left out altogether */

struct item {
	const struct pdx_tracepoint *tracepoint;
	size_t tag;
	size_t raw_at, raw_size;
	bool swap;
};

struct samples {
	PDX_VEC(struct item) items;
	struct pdx_out raw;
};

struct pdx_trace_batch {
	struct pdx_trace_child child;
	struct pdx_diagnostics *diags;
	struct samples added, printing;
	size_t handed_over; /* of those; 0 unless the child is to be waited for */
	struct pdx_out plain;
	const struct pdx_tracepoint *failed[FAILURES_MAX];
	size_t failures;
};

enum pdx_status pdx_trace_batch_new(struct pdx_trace_batch **batch,
				    const struct pdx_capture *capture,
				    pdx_kernel_symbol_fn *name_symbol, void *context,
				    struct pdx_diagnostics *diags, struct pdx_error *err)
{
	struct pdx_trace_batch *made = malloc(sizeof(*made));

	*batch = NULL;
	if (!made)
		return pdx_fail_memory(err);
	*made = (struct pdx_trace_batch){
		.child = { .tracing = pdx_capture_tracing(capture),
			   .name_symbol = name_symbol,
			   .context = context },
		.diags = diags,
		.added.raw = pdx_out_to_memory(),
		.printing.raw = pdx_out_to_memory(),
		.plain = pdx_out_to_memory(),
	};

	enum pdx_status status = pdx_trace_child_init(&made->child, err);

	if (status == PDX_OK)
		*batch = made;
	else
		free(made);
	return status;
}

void pdx_trace_batch_free(struct pdx_trace_batch *batch)
{
	if (!batch)
		return;
	pdx_trace_child_fini(&batch->child);
	pdx_vec_fini(&batch->added.items);
	pdx_out_fini(&batch->added.raw);
	pdx_vec_fini(&batch->printing.items);
	pdx_out_fini(&batch->printing.raw);
	pdx_out_fini(&batch->plain);
	free(batch);
}

enum pdx_status pdx_trace_batch_add(struct pdx_trace_batch *batch, const struct pdx_record *sample,
				    size_t tag, struct pdx_error *err)
{
	struct pdx_cursor raw = sample->parts.raw;
	struct item item = { sample->event->tracepoint, tag, batch->added.raw.used, raw.left,
			     raw.swap };

	pdx_out_bytes(&batch->added.raw, raw.next, raw.left);
	pdx_out_char(&batch->added.raw, 0); /* so that even empty data has an address */
	return !batch->added.raw.failure && pdx_vec_push(&batch->added.items, item)
		       ? PDX_OK
		       : pdx_fail_memory(err);
}

static struct pdx_cursor raw_of(const struct pdx_trace_batch *batch, const struct item *item)
{
	struct pdx_cursor raw =
		pdx_cursor(batch->printing.raw.bytes + item->raw_at, item->raw_size, 0);

	raw.swap = item->swap;
	return raw;
}

static bool library_may_format(const struct pdx_trace_batch *batch, const struct item *item)
{
	for (size_t i = 0; i < batch->failures; i++)
		if (batch->failed[i] == item->tracepoint)
			return false;
	if (item->raw_size < item->tracepoint->size)
		return false;
	for (size_t i = 0; i < item->tracepoint->field_count; i++) {
		const struct pdx_trace_field *field = &item->tracepoint->fields[i];

		if (field->storage != PDX_FIELD_INLINE &&
		    pdx_field_bytes(field, raw_of(batch, item)).failed)
			return false;
	}
	return true;
}

/* Gives the child the items from `first` on, as many as fit. */
static enum pdx_status hand_over(struct pdx_trace_batch *batch, size_t first, struct pdx_error *err)
{
	struct pdx_trace_exchange *exchange = batch->child.exchange;
	size_t most = PDX_MIN(batch->printing.items.count - first, PDX_CHILD_SAMPLES), count = 0;

	for (size_t used = 0; count < most; count++) {
		const struct item *item = &batch->printing.items.items[first + count];

		if (item->raw_size > PDX_CHILD_RAW_SIZE - used)
			break;
		exchange->samples[count] = (struct pdx_child_sample){
			library_may_format(batch, item) ? item->tracepoint : NULL, item->raw_size
		};
		memcpy(exchange->raw + used, batch->printing.raw.bytes + item->raw_at,
		       item->raw_size);
		used += item->raw_size;
	}
	batch->handed_over = exchange->sample_count = count;
	return pdx_trace_child_start(&batch->child, err);
}

/* *count is how many texts the child left. */
static enum pdx_status ask_child(struct pdx_trace_batch *batch, size_t first, size_t *count,
				 struct pdx_error *err)
{
	bool failed;

	if (!batch->handed_over)
		PDX_TRY(hand_over(batch, first, err));
	PDX_TRY(pdx_trace_child_wait(&batch->child, &failed, err));

	size_t given = batch->handed_over;

	batch->handed_over = 0;
	*count = PDX_MIN(batch->child.exchange->text_count, given);
	if (!failed || *count == given)
		return PDX_OK;

	const struct pdx_tracepoint *culprit =
		batch->printing.items.items[first + *count].tracepoint;

	batch->failed[batch->failures++] = culprit;
	if (batch->failures < FAILURES_MAX)
		pdx_diagnose(batch->diags, PDX_SEVERITY_WARNING, TRACEPOINT_UNFORMATTED,
			     .subject = culprit->name);
	else
		pdx_diagnose(batch->diags, PDX_SEVERITY_WARNING, ALL_TRACEPOINTS_UNFORMATTED,
			     .subject = culprit->name);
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
	for (size_t i = 0;
	     i < item->tracepoint->field_count && batch->plain.used < PDX_TRACE_TEXT_MAX; i++) {
		const struct pdx_trace_field *field = &item->tracepoint->fields[i];

		pdx_out_string(&batch->plain, i ? " " : "");
		pdx_out_string(&batch->plain, field->name);
		pdx_out_char(&batch->plain, '=');
		write_value(&batch->plain, field, pdx_field_bytes(field, raw_of(batch, item)));
	}
	return pdx_out_text(&batch->plain);
}

static enum pdx_status give_out(struct pdx_trace_batch *batch, pdx_trace_text_fn *take,
				struct pdx_error *err)
{
	const char *next = NULL;
	size_t ready = 0;

	for (size_t i = 0; i < batch->printing.items.count; i++) {
		const char *text = "";

		while (!ready && batch->failures < FAILURES_MAX) {
			PDX_TRY(ask_child(batch, i, &ready, err));
			next = batch->child.exchange->texts;
		}
		if (ready) {
			ready--;
			text = next;
			next += strlen(next) + 1;
		}
		if (!*text)
			text = plain_text(batch, &batch->printing.items.items[i]);
		if (!text)
			return pdx_fail_memory(err);
		take(batch->child.context, batch->printing.items.items[i].tag, text);
	}
	return PDX_OK;
}

enum pdx_status pdx_trace_batch_advance(struct pdx_trace_batch *batch, pdx_trace_text_fn *take,
					struct pdx_error *err)
{
	PDX_TRY(give_out(batch, take, err));

	struct samples done = batch->printing;

	done.items.count = done.raw.used = 0;
	batch->printing = batch->added;
	batch->added = done;
	return batch->printing.items.count && batch->failures < FAILURES_MAX
		       ? hand_over(batch, 0, err)
		       : PDX_OK;
}
