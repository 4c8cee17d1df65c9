/*
 * What each packet means for the flow, given those before it: whose a FUP is, what a PSB+ says,
 * how tracing resumes after an overflow. Every decoder acts on these meanings and not on packet
 * kinds, so an erratum is handled here, once.
 *
 * The rules are a plain value: copy them to look ahead. Only the functions at the end, which bind
 * a packet to an instruction, see the code.
 */
#ifndef PDX_PT_PACKET_RULES_H
#define PDX_PT_PACKET_RULES_H

#include "code/graph.h"
#include "pt/packet/scanner.h"

enum pdx_pt_tracing {
	PDX_PT_TRACING_OFF,
	PDX_PT_TRACING_ON,
	PDX_PT_TRACING_INTERRUPTED, /* a FUP has said where, and a TIP must say where to */
	PDX_PT_TRACING_OVERFLOWED,  /* the next address says where it resumes */
};

/* What holds from the next address on. */
struct pdx_pt_mode {
	uint8_t bits;
	bool interrupts, guest;
};

#define PDX_PT_KIND_BIT(kind) (UINT64_C(1) << (kind))

struct pdx_pt_rules {
	enum pdx_pt_tracing tracing;
	struct pdx_pt_mode mode;
	bool in_psb;
	uint8_t pips; /* since the flow last moved; each goes with a MOV CR3 that is still ahead */
	bool aborting;
	const struct pdx_pt_config *config;
	uint64_t psb_ip; /* from the FUP of the open PSB+ */
	uint64_t claims; /* PDX_PT_KIND_BIT() of the packets to which the next FUP belongs */
};

/* `ip` is that of the meaning. */
enum pdx_pt_action {
	PDX_PT_DO_NOTHING,  /* the packet tells the time, the mode or an event */
	PDX_PT_DO_OUTCOMES, /* those of the next conditional branches and compressed returns */
	PDX_PT_DO_BRANCH,   /* the next branch that needs a TIP goes to ip */
	PDX_PT_DO_DISABLE,  /* tracing ends at that branch, or at one that leaves a filter for ip */
	PDX_PT_DO_ENABLE,   /* tracing starts at ip */
	PDX_PT_DO_INTERRUPT, /* the flow reaches ip, and is interrupted before that instruction */
	PDX_PT_DO_EVENT,     /* the flow reaches ip, where the events of `owners` happened */
	PDX_PT_DO_RESUME,    /* after an overflow, the flow is at ip */
	PDX_PT_DO_PSB,	     /* a PSB+ begins */
	/* These three end the flow at the last branch that reached a packet. */
	PDX_PT_DO_STOP,
	PDX_PT_DO_OVERFLOW,
	PDX_PT_DO_RESYNC, /* a bad byte, a gap or the end: nothing holds until the next PSB */
};

/* Act on the first four flags in their order, and then on the action. */
struct pdx_pt_meaning {
	enum pdx_pt_action action;
	bool overflowed;  /* as PDX_PT_DO_OVERFLOW, whose packet was mistaken for others */
	bool ends_psb;	  /* the flow has reached psb_ip, and only then forgotten its calls */
	bool fup_missing; /* the packets that claimed a FUP get none */
	bool misplaced;	  /* no sound trace has this packet here */
	bool async;	  /* of BRANCH and DISABLE: the interrupt goes there, and no instruction */
	bool astray;	  /* of INTERRUPT: the last branch may have been sent with a wrong target */
	uint8_t pips;	  /* of DISABLE: how many MOV CR3 instructions are passed before it */
	uint64_t ip;	  /* 0 if the packet gives none */
	uint64_t psb_ip;  /* 0 if tracing is off */
	uint64_t owners;  /* of a FUP, as in `claims` */
};

static inline struct pdx_pt_rules pdx_pt_rules(const struct pdx_pt_config *config)
{
	return (struct pdx_pt_rules){ .mode.bits = 64, .config = config };
}

/* Forgets all but the mode, which a PSB+ need not restate. For a decoder that skips packets. */
static inline void pdx_pt_rules_restart(struct pdx_pt_rules *rules)
{
	*rules = (struct pdx_pt_rules){ .mode = rules->mode, .config = rules->config };
}

/* Whether tracing is on, and has given an address since any overflow. */
static inline bool pdx_pt_rules_follow_code(const struct pdx_pt_rules *rules)
{
	return rules->tracing == PDX_PT_TRACING_ON || rules->tracing == PDX_PT_TRACING_INTERRUPTED;
}

/* While this holds, a fast path may take TNT, TIP, PAD and timing packets without the rules. */
static inline bool pdx_pt_rules_are_idle(const struct pdx_pt_rules *rules)
{
	return rules->tracing == PDX_PT_TRACING_ON && !rules->in_psb && !rules->pips &&
	       !rules->claims;
}

/* How far an overflow's packet can lie before the one that says where tracing resumes. */
enum { PDX_PT_MOST_BYTES_AFTER_OVF = 96 };

/* A quick test for erratum SKD007: false if the packet here cannot be the first after an OVF. */
static inline bool pdx_pt_may_follow_hidden_overflow(const struct pdx_pt_config *config,
						     const struct pdx_pt_chunk *chunk,
						     const uint8_t *packet)
{
	if (!(config->errata & PDX_PT_SKD007))
		return false;
	if (packet - chunk->bytes <= PDX_PT_MOST_BYTES_AFTER_OVF)
		return true;

	const uint8_t *bytes = packet - PDX_PT_MOST_BYTES_AFTER_OVF - 1;
	uint8_t found = 0;

	/* Without an early exit, the compiler compares many bytes at once. */
	for (size_t i = 0; i < PDX_PT_MOST_BYTES_AFTER_OVF; i++)
		found |= (uint8_t)((bytes[i] == 0x02) & (bytes[i + 1] == 0xf3));
	return found;
}

/* The psb_ip with which the open PSB+ will end. */
uint64_t pdx_pt_peek_psb_ip(struct pdx_pt_rules rules, struct pdx_pt_scanner ahead);

/* Whether the packet tells only the time or the mode, and so may stand between any others. */
static inline bool pdx_pt_is_status(enum pdx_pt_packet_kind kind)
{
	return PDX_PT_KIND_BIT(kind) &
	       (PDX_PT_KIND_BIT(PDX_PT_PAD) | PDX_PT_KIND_BIT(PDX_PT_MODE_EXEC) |
		PDX_PT_KIND_BIT(PDX_PT_PIP) | PDX_PT_KIND_BIT(PDX_PT_VMCS) |
		PDX_PT_KIND_BIT(PDX_PT_TSC) | PDX_PT_KIND_BIT(PDX_PT_TMA) |
		PDX_PT_KIND_BIT(PDX_PT_MTC) | PDX_PT_KIND_BIT(PDX_PT_CYC) |
		PDX_PT_KIND_BIT(PDX_PT_MNT) | PDX_PT_KIND_BIT(PDX_PT_CUT));
}

/* The part of pdx_pt_rules_take() that is not inlined. */
void pdx_pt_rules_apply(struct pdx_pt_rules *rules, const struct pdx_pt_packet *packet,
			const struct pdx_pt_scanner *scanner, struct pdx_pt_meaning *meaning);

/* Takes each packet in turn, with the scanner that has just read it. */
static inline void pdx_pt_rules_take(struct pdx_pt_rules *rules, const struct pdx_pt_packet *packet,
				     const struct pdx_pt_scanner *scanner,
				     struct pdx_pt_meaning *meaning)
{
	*meaning = (struct pdx_pt_meaning){ 0 };
	/* The timing packets are the most frequent ones here, and no rule concerns them. */
	if (packet->kind < PDX_PT_TSC || packet->kind > PDX_PT_CYC)
		pdx_pt_rules_apply(rules, packet, scanner, meaning);
}

/* Whether the packet moves the flow on, or breaks it off. The rest are status and events. */
static inline bool pdx_pt_moves_flow(enum pdx_pt_packet_kind kind)
{
	return (kind >= PDX_PT_TNT && kind <= PDX_PT_FUP) || kind == PDX_PT_PSB ||
	       kind == PDX_PT_OVF || kind == PDX_PT_TRACE_STOP || kind >= PDX_PT_BAD;
}

/* Whether a branch takes the next TNT outcome. One that needs a TIP instead has a deferred TIP. */
static inline bool pdx_pt_takes_outcome(const struct pdx_pt_config *config, unsigned branch)
{
	return branch == PDX_INSN_CONDITIONAL ||
	       (branch == PDX_INSN_RETURN && config->return_compression);
}

/* A processor may hold a TIP back until the TNT packet around it is full. */
enum pdx_pt_deferral {
	PDX_PT_TIP_LATER,
	PDX_PT_TIP_HERE,
	PDX_PT_TIP_LOST,    /* with the packets that an overflow or a gap took */
	PDX_PT_TIP_MISSING, /* the packets do not match the code */
};

/* What the next packet means to a branch that waits for a deferred TIP. */
enum pdx_pt_deferral pdx_pt_deferral(const struct pdx_pt_packet *packet);

/* How tracing ends at the last instruction of a block, without a branch that needs a packet. */
struct pdx_pt_exit {
	bool here;
	bool taken;  /* it is a branch, and was taken */
	uint64_t to; /* where the flow went; 0 if that is not known */
};

/*
 * Call it once for each block on the way to a PDX_PT_DO_DISABLE, whose `pips` it counts down.
 * Adding `bias` to the block's addresses gives the recorded ones.
 */
struct pdx_pt_exit pdx_pt_exit_at(const struct pdx_pt_config *config,
				  struct pdx_pt_meaning *disable, const struct pdx_block *block,
				  uint64_t bias);

/* Whether pdx_pt_exit_at() could find anything. Most blocks are spared finding their bias. */
static inline bool pdx_pt_may_exit(const struct pdx_pt_config *config,
				   const struct pdx_pt_meaning *disable,
				   const struct pdx_block *block)
{
	return block->writes_cr3 ||
	       (pdx_branch_is_direct(block->branch) && (disable->ip || config->filters.count));
}

/*
 * Whether an interrupt's FUP, with this image address, means the block's last instruction, which
 * has run. On Goldmont, a far branch may send the address after it.
 */
static inline bool pdx_pt_fup_follows(const struct pdx_pt_config *config,
				      const struct pdx_block *block, uint64_t address)
{
	return config->errata & PDX_PT_FUP_AFTER_BRANCH && block->branch > PDX_INSN_CONDITIONAL &&
	       address == pdx_block_successor(block, false);
}

/*
 * Erratum SKD022: a VM entry that ends tracing has a FUP, as if it had been interrupted. `block`
 * starts at the FUP of an async PDX_PT_DO_DISABLE, and may be faulty.
 */
static inline bool pdx_pt_fup_is_false(const struct pdx_pt_config *config,
				       const struct pdx_block *block)
{
	return config->errata & PDX_PT_SKD022 && block->branch == PDX_INSN_VMENTRY &&
	       block->insn_count == 1;
}

/*
 * For a meaning that is `astray`: *wrong says that the flow cannot get from the block to the FUP's
 * image address, so that none of it ran. False if memory ran out.
 */
bool pdx_pt_check_target(struct pdx_graph *graph, struct pdx_block *block, uint64_t address,
			 bool *wrong);

#endif
