#include "recording/stacks/reader.h"

#include "recording/stacks/judge.h"

struct pdx_stack_reader {
	const struct pdx_recording *recording;
	const struct pdx_event *event; /* of the latest sample */
	bool has_dumps;		       /* that event */
	struct pdx_stack_judge judge;
	struct pdx_unwinder unwinder;
	struct pdx_address_cache addresses;
};

struct pdx_stack_reader *pdx_stack_reader_new(const struct pdx_recording *recording,
					      struct pdx_rule_store *rules)
{
	struct pdx_stack_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		return NULL;
	reader->recording = recording;
	reader->addresses.resolver = recording->resolver;
	reader->unwinder.arch = pdx_capture_info(recording->capture)->arch;
	reader->unwinder.addresses = &reader->addresses;
	reader->unwinder.rules.store = rules;
	reader->judge.unwinder = &reader->unwinder;
	return reader;
}

void pdx_stack_reader_free(struct pdx_stack_reader *reader)
{
	if (reader)
		pdx_stack_judge_fini(&reader->judge);
	free(reader);
}

bool pdx_event_rebuilds_stacks(const struct pdx_event *event,
			       const struct pdx_capture_info *capture)
{
	return pdx_event_has_lbr_stacks(event) || pdx_event_can_be_unwound(event, capture);
}

static bool add_frame(struct pdx_stack_reader *reader, struct pdx_sample_stack *stack,
		      const struct pdx_record *sample, const struct pdx_task *task, uint64_t ip)
{
	struct pdx_stack_frame frame;

	return pdx_place_frame(&frame, &reader->addresses, task, ip, false, sample->moment) &&
	       pdx_vec_push(&stack->frames, frame);
}

/* The LBR holds the calls that have not returned. They replace the callers in the user's chain. */
static bool read_lbr(struct pdx_stack_reader *reader, struct pdx_sample_stack *stack,
		     const struct pdx_record *sample, const struct pdx_task *task,
		     struct pdx_cursor calls)
{
	stack->frames.count = PDX_MIN(stack->frames.count, stack->first_user + 1);
	while (calls.left) {
		uint64_t from = pdx_cursor_u64(&calls), to = pdx_cursor_u64(&calls);

		pdx_cursor_u64(&calls);
		if (stack->frames.count == stack->first_user &&
		    !add_frame(reader, stack, sample, task,
			       pdx_sample_is_in_user(sample) ? sample->ip : to))
			return false;
		if (from && !add_frame(reader, stack, sample, task, from))
			return false;
	}
	return pdx_judge_lbr(&reader->judge, stack, sample);
}

static bool complete(struct pdx_stack_reader *reader, struct pdx_sample_stack *stack,
		     const struct pdx_record *sample, const struct pdx_task *task)
{
	struct pdx_sample_details details;

	if (pdx_event_has_lbr_stacks(reader->event) && pdx_sample_details(sample, &details) &&
	    details.branches.left)
		return read_lbr(reader, stack, sample, task, details.branches);
	if (reader->has_dumps && stack->first_user == stack->frames.count &&
	    !pdx_unwind(&reader->unwinder, stack, sample, task))
		return false;
	return stack->end || pdx_judge_chain(&reader->judge, stack, sample);
}

bool pdx_stack_read(struct pdx_stack_reader *reader, struct pdx_sample_stack *stack,
		    const struct pdx_record *sample, const struct pdx_task *task)
{
	if (reader->event != sample->recorder) {
		reader->event = sample->recorder;
		reader->has_dumps = pdx_event_can_be_unwound(
			reader->event, pdx_capture_info(reader->recording->capture));
	}
	reader->addresses.generation = pdx_machine_generation(reader->recording->machine);
	if (!pdx_call_chain_read(stack, sample, task, &reader->addresses) ||
	    (pdx_sample_mapper(sample, task) == task && !complete(reader, stack, sample, task)))
		return false;
	stack->first_caller = PDX_MIN(stack->first_caller, stack->frames.count);
	return true;
}
