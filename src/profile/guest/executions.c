/*
 * The compiler copies host instructions when it unrolls, peels or threads, but the copies of one
 * operation together still run as often as its guest block. So each operation votes for its total.
 * Hoisted, merged and speculated ones are outvoted. The host's edges check the blocks behind a
 * branch, and the guest's control flow settles those that stay in doubt.
 */
#include "profile/guest/executions.h"

#include <ctype.h>

#include "lifter/balance.h"

/* The weights of votes. What has an effect cannot run where the guest would not have it. */
enum { COPY_WEIGHT = 1, PLAIN_WEIGHT = 2, EFFECT_WEIGHT = 6, EDGE_WEIGHT = 6 };

#define SEVERAL UINT32_MAX

struct operation {
	struct operation_key {
		uint32_t instruction, line;
		uint64_t shape;
	} key;
	uint64_t total, weight;
};

struct vote {
	struct vote_key {
		uint64_t block, count;
	} key;
	uint64_t weight;
};

struct block {
	uint32_t size;			 /* in guest instructions */
	uint32_t last;			 /* the index of the last with a conditional host branch */
	uint32_t before;		 /* 1 + its one predecessor; or 0, or SEVERAL */
	uint32_t branches;		 /* the conditional host branches of `last` */
	const struct pdx_site *branch;	 /* one of them */
	const struct pdx_site *ahead_of; /* the host branch that all its code leads to, or NULL */
	bool has_code;
	uint32_t exits;			     /* edges */
	uint64_t tested, taken, most_tested; /* the last is of any one of them */
	bool two_sided;			     /* one of them went both ways */
	bool has_effect;		     /* a store, a call or a branch ran for it */
	uint64_t best, second;		     /* the weights of votes */
};

struct inference {
	struct pdx_flow flow;
	struct block *blocks;
	struct pdx_block_estimate *estimates;
	struct pdx_map operations, votes;
	struct pdx_arena arena;
};

static void inference_fini(struct inference *inference)
{
	pdx_flow_fini(&inference->flow);
	pdx_arena_fini(&inference->arena);
	pdx_map_fini(&inference->operations);
	pdx_map_fini(&inference->votes);
}

static bool starts_with(const char *text, const char *start)
{
	return text && pdx_starts_with(text, start);
}

static bool is_conditional(const struct pdx_site *site)
{
	return starts_with(site->insn, "j") && !starts_with(site->insn, "jmp");
}

static uint64_t weight_of(const struct pdx_site *site)
{
	const char *text = site->insn ? site->insn : "";
	const char *memory = strchr(text, '['), *comma = strchr(text, ',');
	bool stores = memory && (!comma || memory < comma) && !starts_with(text, "cmp") &&
		      !starts_with(text, "test");

	if (strstr(text, "nop") || starts_with(text, "jmp") || starts_with(text, "push") ||
	    starts_with(text, "pop") || strstr(text, "[rsp"))
		return 0;
	if (stores || is_conditional(site) || starts_with(text, "call"))
		return EFFECT_WEIGHT;
	return starts_with(text, "mov ") && !memory ? COPY_WEIGHT : PLAIN_WEIGHT;
}

/*
 * What the copies of an operation have in common: the mnemonic, the places of memory operands, and
 * the offset from a lone register, which tells the guest's registers apart.
 */
static uint64_t shape_of(const struct pdx_site *site)
{
	const char *text = site->insn ? site->insn : "";
	const char *memory = strchr(text, '[');
	uint64_t shape = pdx_hash_bytes(text, is_conditional(site) ? 1 : strcspn(text, " "));

	if (!memory)
		return site->insn ? shape : site->address;

	const char *offset = memory + strcspn(memory, "+-]");

	shape = pdx_hash_add(shape, 1 + !memchr(text, ',', (size_t)(memory - text)));
	if (*offset && *offset != ']' && isdigit((unsigned char)offset[1]))
		shape = pdx_hash_add(shape, pdx_hash_bytes(offset, strcspn(offset, "]")));
	return shape;
}

static struct block *block_of(const struct inference *inference, uint32_t instruction)
{
	return &inference->blocks[inference->flow.instructions.items[instruction].block];
}

static void note_branch(struct block *block, uint32_t instruction,
			const struct pdx_host_instruction *host)
{
	if (instruction < block->last)
		return;
	if (instruction > block->last) {
		block->last = instruction;
		block->branches = 0;
		block->tested = block->taken = block->most_tested = 0;
		block->two_sided = false;
	}
	block->branches++;
	block->branch = host->site;
	block->tested += host->count;
	block->most_tested = PDX_MAX(block->most_tested, host->count);
	block->taken += host->taken;
	block->two_sided |= host->taken && host->taken != host->count;
}

/* Like the other functions below that return a bool, it returns false if memory ran out. */
static bool add_host(struct inference *inference, const struct pdx_host_instruction *host)
{
	uint32_t instruction =
		pdx_flow_instruction_at(&inference->flow, host->place->location.line);
	const struct pdx_attribution *place = host->place;
	struct operation_key key = { instruction, 0, shape_of(host->site) };
	struct block *block = block_of(inference, instruction);
	uint64_t weight = weight_of(host->site);

	if (!weight)
		return true;
	/* The copies of a delay slot have lines of their own. */
	key.line = place->frame->line - place->location.line;
	if (place->helper)
		key.shape = pdx_hash_add(key.shape, place->helper->line);

	struct operation *operation = pdx_map_insert(&inference->operations, &key, NULL);

	if (!operation)
		return false;
	operation->total = pdx_saturating_add(operation->total, host->count);
	operation->weight = weight;
	block->ahead_of =
		!block->has_code || block->ahead_of == host->next_branch ? host->next_branch : NULL;
	block->has_code = true;
	block->has_effect |= weight == EFFECT_WEIGHT;
	if (is_conditional(host->site))
		note_branch(block, instruction, host);
	return true;
}

static bool add_vote(struct inference *inference, uint32_t block, uint64_t count, uint64_t weight)
{
	struct vote *vote =
		pdx_map_insert(&inference->votes, &(struct vote_key){ block, count }, NULL);

	if (vote)
		vote->weight += weight;
	return vote;
}

/* The block whose host branches alone decide whether this one runs, or NULL. */
static const struct block *decider_of(const struct inference *inference, const struct block *block)
{
	for (uint32_t steps = 0; steps < 2 && block->before && block->before != SEVERAL; steps++) {
		block = &inference->blocks[block->before - 1];
		if (block->branches)
			return block;
		if (block->size)
			break;
	}
	return NULL;
}

static void count_votes(struct inference *inference, bool has_edges)
{
	pdx_map_each (struct vote, vote, &inference->votes) {
		struct block *block = &inference->blocks[vote->key.block];
		struct pdx_block_estimate *estimate = &inference->estimates[vote->key.block];
		const struct block *decider = has_edges ? decider_of(inference, block) : NULL;
		uint64_t weight = vote->weight, count = vote->key.count;

		/* It ran as often as its branch or more. Fewer is code moved out of its loop. */
		if (block->exits > 1 && count < block->most_tested)
			continue;
		if (decider && decider->branches == 1 && decider->two_sided &&
		    (count == decider->taken || count == decider->tested - decider->taken))
			weight += EDGE_WEIGHT;
		if (weight > block->best || (weight == block->best && count > estimate->count)) {
			block->second = block->best;
			block->best = weight;
			estimate->count = count;
		} else {
			block->second = PDX_MAX(block->second, weight);
		}
	}
}

static void judge(const struct inference *inference, const struct block *block,
		  struct pdx_block_estimate *estimate, bool has_edges)
{
	const struct block *decider = has_edges ? decider_of(inference, block) : NULL;

	/* The longer a block without host code that ran, the less likely that it needs none. */
	if (!block->best) {
		estimate->confidence = 2 * (uint64_t)block->size - !!block->size;
		return;
	}
	estimate->confidence = 1 + block->best - block->second;
	if (block->has_effect)
		return;
	estimate->confidence = PDX_MIN(estimate->confidence, PLAIN_WEIGHT + 1);
	/*
	 * After a branch that always went one way, a block ran every time and behind it, or never.
	 */
	if (decider && !decider->two_sided &&
	    (estimate->count != decider->tested || block->ahead_of == decider->branch))
		estimate->count = 0;
}

static bool estimate_blocks(struct inference *inference, const struct pdx_host_instruction *hosts,
			    size_t count, bool has_edges)
{
	const struct pdx_flow *flow = &inference->flow;

	pdx_vec_each (instruction, &flow->instructions)
		inference->blocks[instruction->block].size++;
	pdx_vec_each (edge, &flow->edges) {
		uint32_t *before = &inference->blocks[edge->to].before;

		*before = !*before || *before == edge->from + 1 ? edge->from + 1 : SEVERAL;
		inference->blocks[edge->from].exits++;
	}
	for (size_t i = 0; i < count; i++)
		if (!add_host(inference, &hosts[i]))
			return false;
	pdx_map_each (struct operation, operation, &inference->operations)
		if (!add_vote(inference, flow->instructions.items[operation->key.instruction].block,
			      operation->total, operation->weight))
			return false;
	count_votes(inference, has_edges);
	for (uint32_t i = 0; i < flow->block_count; i++)
		judge(inference, &inference->blocks[i], &inference->estimates[i], has_edges);
	return pdx_flow_balance(flow, inference->estimates);
}

/* NULL if there is none. */
static const struct pdx_site *selected_site(const struct pdx_host_instruction *hosts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (hosts[i].selected)
			return hosts[i].site;
	return NULL;
}

/* The hosts are those of the lines from first to last of one file. */
static bool infer_function(struct pdx_executions *executions,
			   const struct pdx_host_instruction *hosts, size_t count, uint32_t first,
			   uint32_t last)
{
	PDX_CLEANUP(inference_fini)
	struct inference inference = { .operations = PDX_MAP(struct operation),
				       .votes = PDX_MAP(struct vote) };
	struct pdx_executed guest = { .place = *hosts->place, .site = selected_site(hosts, count) };
	struct pdx_shard *shard = &guest.place.file->shard;
	const struct pdx_flow *flow = &inference.flow;

	if (!pdx_flow_read(&inference.flow, shard, first, last))
		return false;
	if (!flow->instructions.count)
		return true;
	inference.blocks =
		pdx_arena_alloc(&inference.arena, flow->block_count, sizeof(*inference.blocks));
	inference.estimates =
		pdx_arena_alloc(&inference.arena, flow->block_count, sizeof(*inference.estimates));
	if (!inference.blocks || !inference.estimates ||
	    !estimate_blocks(&inference, hosts, count, executions->has_edges))
		return false;
	pdx_vec_each (instruction, &flow->instructions) {
		guest.executions = inference.estimates[instruction->block].count;
		if (!guest.executions || !guest.site)
			continue;
		guest.place.location = pdx_shard_locate(shard, instruction->line);
		if (!pdx_vec_push(&executions->guests, guest))
			return false;
	}
	for (size_t i = 0; executions->has_edges && i < count; i++) {
		struct pdx_guest_location *location = &hosts[i].place->location;
		uint32_t instruction = pdx_flow_instruction_at(flow, location->line);

		if (!inference.estimates[flow->instructions.items[instruction].block].count)
			*location = (struct pdx_guest_location){ .kind = PDX_GUEST_ENTRY,
								 .part = PDX_ENTRY_SPECULATED,
								 .function = location->function };
	}
	return true;
}

/* A labelled block may be left anywhere, so it counts as its most frequent host instruction. */
static bool infer_labelled_block(struct pdx_executions *executions,
				 const struct pdx_host_instruction *hosts, size_t count)
{
	struct pdx_executed guest = { .place = *hosts->place, .site = selected_site(hosts, count) };

	for (size_t i = 0; i < count; i++)
		guest.executions = PDX_MAX(guest.executions, hosts[i].count);
	return !guest.site || pdx_vec_push(&executions->guests, guest);
}

/* The order is of no account, but for keeping each binary's files together. */
static int compare_files(const struct pdx_host_instruction *a, const struct pdx_host_instruction *b)
{
	if (a->site->dso != b->site->dso)
		return PDX_COMPARE((uintptr_t)a->site->dso, (uintptr_t)b->site->dso);
	if (a->site->build_id != b->site->build_id)
		return PDX_COMPARE((uintptr_t)a->site->build_id, (uintptr_t)b->site->build_id);
	return PDX_COMPARE(a->place->file, b->place->file);
}

static int compare_hosts(const void *a, const void *b)
{
	const struct pdx_host_instruction *left = a, *right = b;
	int order = compare_files(left, right);

	if (!order)
		order = PDX_COMPARE(left->place->location.line, right->place->location.line);
	return order ? order : PDX_COMPARE(left->site->address, right->site->address);
}

static int compare_addresses(const void *a, const void *b)
{
	const struct pdx_host_instruction *left = a, *right = b;
	int order = compare_files(left, right);

	return order ? order : PDX_COMPARE(left->site->address, right->site->address);
}

static void find_next_branches(struct pdx_executions *executions)
{
	const struct pdx_site *branch = NULL;

	pdx_vec_sort(&executions->hosts, compare_addresses);
	for (size_t i = executions->hosts.count; i--;) {
		struct pdx_host_instruction *host = &executions->hosts.items[i];

		if (starts_with(host->site->insn, "j") || starts_with(host->site->insn, "ret"))
			branch = host->site;
		host->next_branch = branch;
	}
}

bool pdx_executions_infer(struct pdx_executions *executions)
{
	find_next_branches(executions);
	pdx_vec_sort(&executions->hosts, compare_hosts);
	for (size_t done = 0, count; done < executions->hosts.count; done += count) {
		const struct pdx_host_instruction *hosts = &executions->hosts.items[done];
		struct pdx_shard *shard = &hosts->place->file->shard;
		bool by_block = pdx_lifter_is_block_level(shard->lifter);
		uint32_t first = hosts->place->location.line, last = first;

		if (!by_block)
			pdx_shard_extent(shard, first, &first, &last);
		for (count = 1; done + count < executions->hosts.count &&
				!compare_files(hosts, &hosts[count]) &&
				hosts[count].place->location.line <= last;)
			count++;
		if (!(by_block ? infer_labelled_block(executions, hosts, count)
			       : infer_function(executions, hosts, count, first, last)))
			return false;
	}
	return true;
}

void pdx_executions_fini(struct pdx_executions *executions)
{
	pdx_vec_fini(&executions->hosts);
	pdx_vec_fini(&executions->guests);
}
