#include "export/perfetto/writer.h"

#include "output/protobuf.h"

/* Field numbers and constants, from Perfetto's protos/perfetto/trace. */
enum { TRACE_PACKET = 1 };
enum {
	PACKET_TIME = 8,
	PACKET_SEQUENCE = 10,
	PACKET_EVENT = 11,
	PACKET_INTERNED = 12,
	PACKET_FLAGS = 13,
	PACKET_DEFAULTS = 59,
	PACKET_TRACK = 60,
	PACKET_SAMPLE = 66,
};
enum { FLAG_STATE_CLEARED = 1, FLAG_NEEDS_STATE = 2 };
enum {
	INTERNED_CATEGORY = 1,
	INTERNED_NAME = 2,
	INTERNED_FUNCTION = 5,
	INTERNED_FRAME = 6,
	INTERNED_STACK = 7,
	INTERNED_BUILD_ID = 16,
	INTERNED_PATH = 17,
	INTERNED_MAPPING = 19,
};
enum { ENTRY_ID = 1, ENTRY_TEXT = 2 };
enum {
	TRACK_ID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT = 5,
	TRACK_COUNTER = 8,
};
enum { PROCESS_PID = 1, PROCESS_NAME = 6 };
enum { THREAD_PID = 1, THREAD_TID = 2, THREAD_NAME = 5 };
enum { COUNTER_UNIT = 6 };
enum {
	EVENT_CATEGORY = 3,
	EVENT_ARGUMENT = 4,
	EVENT_TYPE = 9,
	EVENT_NAME = 10,
	EVENT_TRACK = 11,
	EVENT_VALUE = 30,
};
enum event_type { TYPE_BEGIN = 1, TYPE_END = 2, TYPE_INSTANT = 3, TYPE_COUNTER = 4 };
enum {
	ARGUMENT_BOOL = 2,
	ARGUMENT_NUMBER = 3,
	ARGUMENT_TEXT = 6,
	ARGUMENT_NAME = 10,
};

enum { DEFAULTS_OF_SAMPLES = 12, DEFAULTS_TIMEBASE = 1, TIMEBASE_NAME = 10 };
enum { MAPPING_BUILD_ID = 2, MAPPING_PATH = 7 };
enum { FRAME_FUNCTION = 2, FRAME_MAPPING = 3, FRAME_ADDRESS = 4 };
enum { STACK_FRAME = 2 };
enum { SAMPLE_CPU = 1, SAMPLE_PID, SAMPLE_TID, SAMPLE_STACK, SAMPLE_MODE, SAMPLE_COUNT };

enum { TRACK_SEQUENCE = 1 }; /* the sessions follow */

/* Beyond about this, a browser runs out of memory. */
#define MANY_EVENTS UINT64_C(20000000)

/* Where a packet starts, and the one message in it. */
struct packet {
	size_t start, content;
};

static inline size_t open_in_sequence(struct pdx_perfetto *trace, uint32_t sequence, unsigned flags)
{
	size_t start = pdx_proto_open(&trace->packet, TRACE_PACKET);

	pdx_proto_number(&trace->packet, PACKET_SEQUENCE, sequence);
	if (flags)
		pdx_proto_number(&trace->packet, PACKET_FLAGS, flags);
	return start;
}

static inline size_t open_packet(struct pdx_perfetto *trace, unsigned flags)
{
	return open_in_sequence(trace, TRACK_SEQUENCE, flags);
}

static inline void send_packet(struct pdx_perfetto *trace, size_t start)
{
	struct pdx_out *packet = &trace->packet;

	pdx_proto_close(packet, start);
	if (PDX_UNLIKELY(packet->failure))
		trace->out_of_memory = true;
	else
		pdx_out_bytes(trace->out, packet->bytes, packet->used);
	packet->used = 0;
}

static inline void send(struct pdx_perfetto *trace, struct packet packet)
{
	pdx_proto_close(&trace->packet, packet.content);
	send_packet(trace, packet.start);
}

void pdx_perfetto_init(struct pdx_perfetto *trace, struct pdx_out *out)
{
	*trace = (struct pdx_perfetto){ .out = out, .packet = pdx_out_to_memory() };
	send_packet(trace, open_packet(trace, FLAG_STATE_CLEARED));
}

void pdx_perfetto_fini(struct pdx_perfetto *trace)
{
	pdx_out_fini(&trace->packet);
	pdx_strings_fini(&trace->names);
	pdx_strings_fini(&trace->categories);
}

void pdx_perfetto_diagnose_size(const struct pdx_perfetto *trace, struct pdx_diagnostics *diags)
{
	if (trace->events > MANY_EVENTS)
		pdx_diagnose(diags, PDX_SEVERITY_WARNING, TIMELINE_LARGE, .amount = trace->events);
}

static struct packet open_track(struct pdx_perfetto *trace, uint32_t track)
{
	struct packet packet = { .start = open_packet(trace, 0) };

	packet.content = pdx_proto_open(&trace->packet, PACKET_TRACK);
	pdx_proto_number(&trace->packet, TRACK_ID, track);
	return packet;
}

void pdx_perfetto_process(struct pdx_perfetto *trace, int32_t pid, const char *name)
{
	struct pdx_out *out = &trace->packet;
	struct packet packet = open_track(trace, pdx_perfetto_new_track(trace));
	size_t process = pdx_proto_open(out, TRACK_PROCESS);

	pdx_proto_number(out, PROCESS_PID, (uint64_t)pid);
	if (name)
		pdx_proto_text(out, PROCESS_NAME, name);
	pdx_proto_close(out, process);
	send(trace, packet);
}

void pdx_perfetto_thread(struct pdx_perfetto *trace, uint32_t track, int32_t pid, int32_t tid,
			 const char *name)
{
	struct pdx_out *out = &trace->packet;
	struct packet packet = open_track(trace, track);
	size_t thread = pdx_proto_open(out, TRACK_THREAD);

	pdx_proto_number(out, THREAD_PID, (uint64_t)pid);
	pdx_proto_number(out, THREAD_TID, (uint64_t)tid);
	if (name)
		pdx_proto_text(out, THREAD_NAME, name);
	pdx_proto_close(out, thread);
	send(trace, packet);
}

uint32_t pdx_perfetto_track(struct pdx_perfetto *trace, uint32_t parent, const char *name,
			    const char *unit)
{
	struct pdx_out *out = &trace->packet;
	uint32_t track = pdx_perfetto_new_track(trace);
	struct packet packet = open_track(trace, track);

	pdx_proto_text(out, TRACK_NAME, name);
	if (parent)
		pdx_proto_number(out, TRACK_PARENT, parent);
	if (unit) {
		size_t counter = pdx_proto_open(out, TRACK_COUNTER);

		pdx_proto_text(out, COUNTER_UNIT, unit);
		pdx_proto_close(out, counter);
	}
	send(trace, packet);
	return track;
}

static struct packet open_interned(struct pdx_perfetto *trace, uint32_t sequence)
{
	struct packet packet = { .start = open_in_sequence(trace, sequence, FLAG_NEEDS_STATE) };

	packet.content = pdx_proto_open(&trace->packet, PACKET_INTERNED);
	return packet;
}

static size_t open_entry(struct pdx_out *out, unsigned field, uint32_t number)
{
	size_t entry = pdx_proto_open(out, field);

	pdx_proto_number(out, ENTRY_ID, number);
	return entry;
}

static void write_text_entry(struct pdx_out *out, unsigned field, uint32_t number, const char *text)
{
	size_t entry = open_entry(out, field, number);

	pdx_proto_text(out, ENTRY_TEXT, text);
	pdx_proto_close(out, entry);
}

/* The number of a text, which is sent when it is first used. */
static uint32_t intern(struct pdx_perfetto *trace, struct pdx_strings *strings, unsigned field,
		       const char *text)
{
	size_t known = pdx_strings_count(strings);
	const char *interned = pdx_intern(strings, text);

	if (!interned) {
		trace->out_of_memory = true;
		return 0;
	}

	uint32_t number = pdx_interned_number(interned) + 1;

	if (number <= known)
		return number;

	struct packet packet = open_interned(trace, TRACK_SEQUENCE);

	write_text_entry(&trace->packet, field, number, text);
	send(trace, packet);
	return number;
}

struct pdx_perfetto_label pdx_perfetto_label(struct pdx_perfetto *trace, const char *name,
					     const char *category)
{
	struct pdx_perfetto_label label;

	label.name = intern(trace, &trace->names, INTERNED_NAME, name);
	label.category = intern(trace, &trace->categories, INTERNED_CATEGORY, category);
	return label;
}

static inline struct packet open_event(struct pdx_perfetto *trace, enum event_type type,
				       uint32_t track, uint64_t time,
				       const struct pdx_perfetto_label *label)
{
	struct pdx_out *out = &trace->packet;
	struct packet packet = { .start = open_packet(trace, label ? FLAG_NEEDS_STATE : 0) };

	trace->events++;
	pdx_proto_number(out, PACKET_TIME, time);
	packet.content = pdx_proto_open(out, PACKET_EVENT);
	pdx_proto_number(out, EVENT_TYPE, type);
	pdx_proto_number(out, EVENT_TRACK, track);
	if (label) {
		pdx_proto_number(out, EVENT_NAME, label->name);
		pdx_proto_number(out, EVENT_CATEGORY, label->category);
	}
	return packet;
}

void pdx_perfetto_begin(struct pdx_perfetto *trace, uint32_t track, uint64_t time,
			struct pdx_perfetto_label label)
{
	send(trace, open_event(trace, TYPE_BEGIN, track, time, &label));
}

void pdx_perfetto_end(struct pdx_perfetto *trace, uint32_t track, uint64_t time)
{
	send(trace, open_event(trace, TYPE_END, track, time, NULL));
}

static void write_argument(struct pdx_out *out, const struct pdx_perfetto_argument *argument)
{
	unsigned field = argument->type == PDX_PERFETTO_BOOL ? ARGUMENT_BOOL : ARGUMENT_NUMBER;
	size_t start = pdx_proto_open(out, EVENT_ARGUMENT);

	pdx_proto_text(out, ARGUMENT_NAME, argument->name);
	if (argument->text)
		pdx_proto_text(out, ARGUMENT_TEXT, argument->text);
	else
		pdx_proto_number(out, field, argument->value);
	pdx_proto_close(out, start);
}

void pdx_perfetto_instant(struct pdx_perfetto *trace, uint32_t track, uint64_t time,
			  struct pdx_perfetto_label label,
			  const struct pdx_perfetto_argument *arguments)
{
	struct packet packet = open_event(trace, TYPE_INSTANT, track, time, &label);

	for (; arguments && arguments->name; arguments++)
		write_argument(&trace->packet, arguments);
	send(trace, packet);
}

void pdx_perfetto_count(struct pdx_perfetto *trace, uint32_t track, uint64_t time, uint64_t value)
{
	struct packet packet = open_event(trace, TYPE_COUNTER, track, time, NULL);

	pdx_proto_number(&trace->packet, EVENT_VALUE, value);
	send(trace, packet);
}

uint32_t pdx_perfetto_session(struct pdx_perfetto *trace, const char *event)
{
	struct pdx_out *out = &trace->packet;
	uint32_t session = TRACK_SEQUENCE + ++trace->sessions;
	struct packet packet = { .start = open_in_sequence(trace, session, FLAG_STATE_CLEARED) };

	packet.content = pdx_proto_open(out, PACKET_DEFAULTS);

	size_t defaults = pdx_proto_open(out, DEFAULTS_OF_SAMPLES);
	size_t timebase = pdx_proto_open(out, DEFAULTS_TIMEBASE);

	pdx_proto_text(out, TIMEBASE_NAME, event);
	pdx_proto_close(out, timebase);
	pdx_proto_close(out, defaults);
	send(trace, packet);
	return session;
}

void pdx_perfetto_mapping(struct pdx_perfetto *trace, uint32_t session, uint32_t mapping,
			  const char *path, const char *build_id)
{
	struct pdx_out *out = &trace->packet;
	struct packet packet = open_interned(trace, session);

	/* Perfetto puts a slash before each part of a path. */
	write_text_entry(out, INTERNED_PATH, mapping, path + (*path == '/'));
	write_text_entry(out, INTERNED_BUILD_ID, mapping, build_id ? build_id : "");

	size_t entry = open_entry(out, INTERNED_MAPPING, mapping);

	pdx_proto_number(out, MAPPING_BUILD_ID, mapping);
	pdx_proto_number(out, MAPPING_PATH, mapping);
	pdx_proto_close(out, entry);
	send(trace, packet);
}

void pdx_perfetto_frame(struct pdx_perfetto *trace, uint32_t session, uint32_t frame,
			uint32_t mapping, uint64_t address, const char *name)
{
	struct pdx_out *out = &trace->packet;
	struct packet packet = open_interned(trace, session);

	write_text_entry(out, INTERNED_FUNCTION, frame, name);

	size_t entry = open_entry(out, INTERNED_FRAME, frame);

	pdx_proto_number(out, FRAME_FUNCTION, frame);
	pdx_proto_number(out, FRAME_MAPPING, mapping);
	pdx_proto_number(out, FRAME_ADDRESS, address);
	pdx_proto_close(out, entry);
	send(trace, packet);
}

void pdx_perfetto_stack(struct pdx_perfetto *trace, uint32_t session, uint32_t stack,
			const uint32_t *frames, size_t count)
{
	struct pdx_out *out = &trace->packet;
	struct packet packet = open_interned(trace, session);
	size_t entry = open_entry(out, INTERNED_STACK, stack);

	for (size_t i = 0; i < count; i++)
		pdx_proto_number(out, STACK_FRAME, frames[i]);
	pdx_proto_close(out, entry);
	send(trace, packet);
}

void pdx_perfetto_sample(struct pdx_perfetto *trace, const struct pdx_perfetto_sample *sample)
{
	struct pdx_out *out = &trace->packet;
	struct packet packet = { .start = open_in_sequence(trace, sample->session,
							   FLAG_NEEDS_STATE) };

	trace->events++;
	pdx_proto_number(out, PACKET_TIME, sample->time);
	packet.content = pdx_proto_open(out, PACKET_SAMPLE);
	if (sample->cpu >= 0)
		pdx_proto_number(out, SAMPLE_CPU, (uint32_t)sample->cpu);
	pdx_proto_number(out, SAMPLE_PID, (uint32_t)sample->pid);
	pdx_proto_number(out, SAMPLE_TID, (uint32_t)sample->tid);
	pdx_proto_number(out, SAMPLE_STACK, sample->stack);
	pdx_proto_number(out, SAMPLE_MODE, sample->mode);
	pdx_proto_number(out, SAMPLE_COUNT, sample->counted);
	send(trace, packet);
}
