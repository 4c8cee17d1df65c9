/*
 * PT packets and the code that they run through, given to both walkers, the journal and the
 * listings.
 * An input is a struct choices, then that much code, then the trace.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/input.h"
#include "listing/pt/listing.h"
#include "profile/journal/journal.h"
#include "pt/count/count.h"
#include "pt/ordered/flow.h"
#include "recording/bare.h"
#include "support/elf_writer.h"

/* These keep the honest work for one input small. */
enum { MOST_TRACE = 2048, MOST_OUTPUT = 1 << 16, CODE_ADDRESS = 0x401000 };

struct choices {
	uint8_t config, mtc_period, listing, cut, code_size;
};

static struct fuzz_file write_program(const uint8_t *code, size_t size)
{
	static const struct elf_symbol symbols[] = {
		{ .name = "main", .address = CODE_ADDRESS, .size = 0x20 },
		{ .name = "f", .address = CODE_ADDRESS + 0x20, .size = 0x10 },
		{ .name = "g", .address = CODE_ADDRESS + 0x30, .size = 0x10 },
		{ .name = "f.cold", .address = CODE_ADDRESS + 0x40, .size = 0x10 },
	};
	struct blob elf = elf_build(&(struct elf_spec){ .code = code,
							.code_size = size,
							.symbols = symbols,
							.symbol_count = PDX_COUNT(symbols) });
	struct fuzz_file file = fuzz_file_open(elf.data, elf.size);

	blob_free(&elf);
	return file;
}

static void configure(struct pdx_pt_trace *trace, struct choices choices)
{
	struct pdx_pt_config *config = &trace->config;
	struct pdx_pt_stream *stream = &trace->streams.items[0];
	struct pdx_pt_chunk rest = stream->chunks.items[0];

	config->branches = !(choices.config & 1);
	config->return_compression = !(choices.config & 2);
	config->event_trace = choices.config & 4;
	config->timed = config->tsc = config->mtc = config->cyc = choices.config & 8;
	config->mtc_period = choices.mtc_period & 15;
	config->tsc_ctc_numerator = choices.config & 16 ? 0 : 250;
	config->tsc_ctc_denominator = choices.mtc_period >> 4;
	config->max_non_turbo_ratio = choices.config & 32 ? 0 : 30;
	config->time_mult = 715827883;
	config->time_shift = 31;
	if (!choices.cut || choices.cut >= rest.size)
		return;
	stream->chunks.items[0].size = rest.position = rest.offset = choices.cut;
	rest.bytes += choices.cut;
	rest.size -= choices.cut;
	rest.consecutive = !(choices.config & 64);
	rest.reference = choices.config & 128 ? UINT64_C(3) << 56 : 0;
	if (!pdx_vec_push(&stream->chunks, rest))
		abort();
}

static enum pdx_status ignore_count(void *context, const struct pdx_pt_count *count,
				    struct pdx_error *err)
{
	(void)context, (void)err;
	if (!count->binary || !count->task)
		abort();
	return PDX_OK;
}

static void count(struct pdx_recording *recording)
{
	struct pdx_pt_count_request request = { .trace = &recording->trace,
						.machine = recording->machine,
						.resolver = recording->resolver,
						.threads = 1,
						.add = ignore_count };
	struct pdx_pt_error_counts tally = { 0 };
	struct pdx_error err;

	if (pdx_pt_count(&request, &tally, recording->diags, &err) != PDX_OK)
		abort();
}

static uint64_t count_in_order(const struct pdx_recording *recording)
{
	struct pdx_graph *graph = calloc(1, sizeof(*graph));
	struct pdx_pt_damage damage = { 0 };
	struct pdx_pt_flow_request request = { .trace = &recording->trace,
					       .machine = recording->machine,
					       .resolver = recording->resolver,
					       .graph = graph,
					       .damage = &damage,
					       .wanted = PDX_PT_WANT(PDX_PT_EVENT_BLOCK) };
	struct pdx_pt_flow *flow;
	struct pdx_pt_batch batch;
	struct pdx_error err;
	uint64_t count = 0;

	if (!graph ||
	    pdx_pt_flow_new(&flow, &request, recording->trace.streams.items, &err) != PDX_OK)
		abort();
	while (pdx_pt_flow_next(flow, &batch, &err) == PDX_OK && batch.next < batch.end)
		for (; batch.next < batch.end; batch.next++)
			count += batch.next->count;
	pdx_pt_flow_free(flow);
	pdx_pt_damage_fini(&damage);
	pdx_graph_fini(graph);
	free(graph);
	return count;
}

/* Whatever the bytes, the journal has the ordered walker's instructions. */
static void read_journal(struct pdx_recording *recording)
{
	struct pdx_profile_event events[] = { { .traced = true },
					      { .quantity = PDX_QUANTITY_CYCLES } };
	struct pdx_query query = { .details = PDX_DETAIL_STACKS | PDX_DETAIL_EDGES,
				   .threads = 1,
				   .profile.events = { events, PDX_COUNT(events), 0 } };
	struct pdx_counter *counter = pdx_counter_new(recording, &query);
	struct pdx_pt_error_counts tally;
	struct pdx_error err;
	uint64_t count = 0;

	if (!counter || pdx_count_journal(counter, &tally, &err) != PDX_OK)
		abort();
	pdx_map_each (struct pdx_counted_entry, entry, &counter->entries)
		count += entry->count;
	if (count != PDX_COUNT(events) * count_in_order(recording))
		abort();
	pdx_counter_free(counter);
}

static void list(struct pdx_recording *recording, uint8_t choice)
{
	static const char *const letters[] = { "bxwpeI", "i1ibxwpeIg", "i9tcres3", "i3ie" };
	static const enum pdx_pt_view views[] = { PDX_PT_VIEW_EVENTS, PDX_PT_VIEW_INSNS,
						  PDX_PT_VIEW_CALLS, PDX_PT_VIEW_CALLS };
	bool by_time = choice & 128 && recording->trace.config.timed;
	struct pdx_filter filter = { .time = by_time ? "0.000001,0.01 1,2" : NULL };
	struct pdx_pt_listing listing = { .filter = &filter,
					  .view = views[choice >> 2 & 3],
					  .json = choice & 16,
					  .interleave = choice >> 5 & 1 };
	struct pdx_out out = pdx_out_to_fd(memfd_create("listing", MFD_ALLOW_SEALING), "listing");
	struct pdx_error err;

	/* A listing stops when its output is full. */
	if (ftruncate(out.fd, MOST_OUTPUT) != 0 || fcntl(out.fd, F_ADD_SEALS, F_SEAL_GROW) != 0 ||
	    pdx_itrace_parse(&listing.itrace, letters[choice & 3], "itrace", &err) != PDX_OK ||
	    (choice & 64 ? pdx_write_pt_packets : pdx_write_pt_listing)(&out, recording, &listing,
									&err) != PDX_OK)
		abort();
	close(out.fd);
	pdx_out_fini(&out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct choices choices;

	if (size < sizeof(choices) || size > MOST_TRACE)
		return -1;
	memcpy(&choices, data, sizeof(choices));
	if (!choices.code_size || size - sizeof(choices) < choices.code_size)
		return -1;

	struct fuzz_file program = write_program(data + sizeof(choices), choices.code_size);
	struct pdx_file trace = { .bytes = data + sizeof(choices) + choices.code_size,
				  .size = size - sizeof(choices) - choices.code_size };
	const char *path = program.path;
	struct pdx_recording *recording = NULL;
	struct pdx_search search = { 0 };
	struct pdx_diagnostics diags = { 0 };
	struct pdx_images *images;
	struct pdx_error err;

	if (pdx_images_new(&images, &search, &err) != PDX_OK)
		abort();
	if (pdx_recording_open_bare(&recording, &trace, "trace", (struct pdx_names){ &path, 1 },
				    images, &diags, &err) == PDX_OK) {
		configure(&recording->trace, choices);
		count(recording);
		if (recording->trace.config.branches)
			read_journal(recording);
		list(recording, choices.listing);
	}
	pdx_recording_close(recording);
	pdx_images_free(images);
	pdx_diagnostics_fini(&diags);
	fuzz_file_close(&program);
	return 0;
}
