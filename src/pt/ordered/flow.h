/*
 * The ordered walker: what happened in one stream, in order, with perf's times.
 *
 * Damage to the trace is no failure. It becomes an event, and the walk resumes at the next packet
 * that carries an address. Events that need no code come out even where the code is missing.
 */
#ifndef PDX_PT_ORDERED_FLOW_H
#define PDX_PT_ORDERED_FLOW_H

#include "base/ranges.h"
#include "code/graph.h"
#include "pt/damage.h"
#include "pt/segment.h"

/* Beside each kind: what `value` holds, then `detail`. */
enum pdx_pt_event_kind {
	PDX_PT_EVENT_BLOCK,	  /* instructions of one block, which ran at one time */
	PDX_PT_EVENT_INSTRUCTION, /* one in each period: the instructions since the previous one */
	PDX_PT_EVENT_BRANCH,	  /* taken branches, and where tracing starts and ends */
	PDX_PT_EVENT_TRANSACTION, /* one begins, commits or aborts */
	PDX_PT_EVENT_PTWRITE,	  /* the operand */
	PDX_PT_EVENT_PSB,	  /* its position in the stream */
	PDX_PT_EVENT_CBR,	  /* the new ratio */
	PDX_PT_EVENT_MWAIT,	  /* these three: the packet's payload */
	PDX_PT_EVENT_PWRE,
	PDX_PT_EVENT_PWRX,
	PDX_PT_EVENT_EXSTOP,
	PDX_PT_EVENT_CFE,   /* the vector; the type */
	PDX_PT_EVENT_IFLAG, /* whether interrupts are now enabled; whether a branch did it */
	PDX_PT_EVENT_ERROR, /* the offset in the file; enum pdx_pt_trouble */
	PDX_PT_EVENT_TICK,  /* time has passed, with none of the wanted events to show it */
};

#define PDX_PT_WANT(kind) (1U << (kind))

enum pdx_pt_trouble {
	PDX_PT_TROUBLE_OVERFLOW,
	PDX_PT_TROUBLE_GAP, /* between snapshots, or where the buffer was full */
	PDX_PT_TROUBLE_BAD_PACKET,
	PDX_PT_TROUBLE_NO_CODE,
	PDX_PT_TROUBLE_NO_CALL, /* a return's call was forgotten where code was missing */
	PDX_PT_TROUBLE_UNDECODABLE,
	PDX_PT_TROUBLE_MISMATCH,
	PDX_PT_TROUBLE_ENDLESS_LOOP,
};

enum pdx_pt_event_flag {
	PDX_PT_TRACE_BEGIN = 1 << 0,
	PDX_PT_TRACE_END = 1 << 1,
	PDX_PT_ASYNC = 1 << 2, /* an interrupt or an exception came before the instruction at ip */
	PDX_PT_ABORT = 1 << 3, /* of a transaction */
	PDX_PT_VMEXIT = 1 << 4,
	PDX_PT_IN_TRANSACTION = 1 << 5,
	PDX_PT_INTERRUPTS_OFF = 1 << 6,
	PDX_PT_INTERRUPTS_TOGGLE = 1 << 7,
	PDX_PT_EXACT_IP = 1 << 8, /* ip comes from a packet; else it is where the walk had got to */
	PDX_PT_GUEST = 1 << 9,
	PDX_PT_CYCLES_KNOWN = 1 << 10, /* `cycles` was read at this very instruction */
};

/* The flags that a listing's column can show. */
enum { PDX_PT_SHOWN_FLAGS = PDX_PT_EXACT_IP - 1 };

enum { PDX_PT_MOST_EVENT_DATA = 64 };

/* The EVD packets that go with a CFE. */
struct pdx_pt_event_data {
	unsigned count;
	struct {
		unsigned type;
		uint64_t value;
	} items[PDX_PT_MOST_EVENT_DATA];
};

struct pdx_pt_event {
	uint8_t kind;	/* enum pdx_pt_event_kind */
	uint8_t branch; /* enum pdx_branch_kind: of the last instruction, if the flow rests on it */
	uint8_t bits;	/* the mode: 16, 32 or 64 */
	uint8_t detail;
	uint16_t flags;	      /* enum pdx_pt_event_flag */
	uint8_t first, count; /* of a block event: its instructions in `block` */
	uint64_t tsc;	      /* 0 until the trace has told the time */
	uint64_t time;	      /* in nanoseconds; PDX_NO_TIME unless the trace is timed */
	const struct pdx_task *task;
	uint64_t ip; /* a recorded address, or 0; of a block event, the first */
	uint64_t to; /* the target of a branch, or 0 */
	union {
		uint64_t value;
		uint64_t return_ip; /* of a branch: the address after it, or where it interrupted */
	};
	union {
		const struct pdx_block *block;	      /* of a block event, or an error about code */
		const struct pdx_pt_event_data *data; /* of a CFE */
	};
	uint64_t instructions, cycles; /* in this stream so far */
};

enum pdx_pt_period_unit { PDX_PT_PERIOD_INSTRUCTIONS, PDX_PT_PERIOD_TICKS };

/* All of it is borrowed for the life of the walker. */
struct pdx_pt_flow_request {
	const struct pdx_pt_trace *trace;
	const struct pdx_machine *machine; /* with every record applied */
	struct pdx_resolver *resolver;
	struct pdx_graph *graph;      /* walkers on one thread may share it */
	struct pdx_pt_damage *damage; /* and this, which gains every error, wanted or not */
	unsigned wanted;	      /* PDX_PT_WANT() of each kind to yield */

	uint64_t period; /* of instruction events; 0 yields every instruction */
	enum pdx_pt_period_unit period_unit;

	/*
	 * NULL, or the times of interest. The walker skips from PSB to PSB to reach them, and stops
	 * after the last. It still yields the events on the way from that PSB, so check each time.
	 */
	const struct pdx_ranges *times;
	bool from_start; /* do not skip */

	const struct pdx_pt_segment *segment; /* the part of the stream to walk; NULL for all */
	bool every_cycle; /* events have all cycles so far, not only those that perf shows */
};

struct pdx_pt_flow;

/* stream is one of the trace's. */
enum pdx_status pdx_pt_flow_new(struct pdx_pt_flow **flow,
				const struct pdx_pt_flow_request *request,
				const struct pdx_pt_stream *stream, struct pdx_error *err);
void pdx_pt_flow_free(struct pdx_pt_flow *flow); /* accepts NULL */

enum { PDX_PT_MOST_BATCH_EVENTS = 256 };

/* Events, which last until the walker's next batch. */
struct pdx_pt_batch {
	const struct pdx_pt_event *next, *end;
};

/* The next few events; none at the end of the stream. Fails only with PDX_NO_MEMORY. */
enum pdx_status pdx_pt_flow_next(struct pdx_pt_flow *flow, struct pdx_pt_batch *batch,
				 struct pdx_error *err);

/* The cause of an error event, as a static string. */
const char *pdx_pt_trouble_text(const struct pdx_pt_event *error);

#endif
