/* Code, where it is mapped, and the two front ends that say which instruction comes next. */
#ifndef SUPPORT_PTSYNTH_CODE_H
#define SUPPORT_PTSYNTH_CODE_H

#include "support/elf_writer.h"
#include "support/ptsynth/basics.h"

enum { PAGE_BYTES = 4096, MAX_MAPPINGS = 16 };

/* What a branch of a random program is for. */
enum role {
	ROLE_NONE,
	ROLE_LOOP,	/* a backward conditional branch */
	ROLE_HOT_LOOP,	/* one that counts its turns */
	ROLE_RECURSION, /* the conditional branch that ends a recursion */
	ROLE_SWITCH,	/* an indirect jump to one of SWITCH_CASES cases from `target` on */
	ROLE_RETPOLINE, /* a return that stands for an indirect jump */
	ROLE_SIGRETURN,
};
enum { SWITCH_CASES = 4, SWITCH_CASE_BYTES = 8 };

struct insn {
	uint64_t address; /* in the ELF file, as is the target */
	uint64_t target;  /* of a direct branch, or of an abort */
	uint64_t predicted;
	uint32_t index; /* within its image */
	uint16_t ticks;
	uint8_t size, kind, role;
	uint8_t taken_percent, history;
};

enum image_role { IMAGE_PROGRAM, IMAGE_LIBRARY, IMAGE_VDSO, IMAGE_JIT, IMAGE_KERNEL, IMAGE_GUEST };

/* One way into the kernel. Its work is done, and tasks are switched, at the middle. */
struct kernel_path {
	uint64_t entry, middle;
};

struct image {
	const char *path;     /* as recorded */
	const char *build_id; /* in hex; may be null */
	enum image_role role;
	bool is_32_bit, relocatable;
	uint64_t address, size, file_offset; /* of the code */
	const uint8_t *bytes;
	struct insn **at; /* by offset into the code */
	uint32_t insn_count;
	uint64_t entry;
	bool announced; /* its build id is in the capture */

	/* The rest is for random programs. */
	struct elf_symbol *symbols; /* those that anyone may call come first; the first is a leaf */
	size_t symbol_count, callable_count;
	uint64_t landing;  /* of a longjmp: just before main's system call */
	uint64_t restorer; /* where a signal handler returns to */
	uint64_t gate;	   /* the function for far calls */
	struct kernel_path syscall, interrupt, run_guest, idle;
	uint64_t switch_to;
};

struct mapping {
	struct image *image;
	uint64_t bias; /* ip - address */
};

/* A process's code; the program comes first. */
struct space {
	int pid;
	struct mapping *mappings[MAX_MAPPINGS];
	unsigned mapping_count;
};

/* An instruction in memory. Zeroed, it stands for the untraced kernel. */
struct place {
	struct mapping *mapping;
	struct insn *insn;
};

static inline uint64_t ip_of(struct place place)
{
	return place.insn ? place.insn->address + place.mapping->bias : 0;
}

static inline struct place place_at(struct mapping *mapping, uint64_t address)
{
	return (struct place){ mapping, mapping->image->at[address - mapping->image->address] };
}

/* Fills in an image whose path, role, address and bitness are set. */
void random_code(struct image *image, const struct synth_options *options, struct dice *dice,
		 struct synth_pool *pool);

/* Runs random code. It obeys the code's control flow, and rolls dice for the data. */
struct walker {
	const struct synth_options *options;
	struct dice *dice;
	const struct space *space; /* null in a kernel */
	struct blob stack;	   /* of struct place */
	unsigned patience;	   /* instructions until it heads for the top level */
	unsigned recursions, turns;
};

struct place walker_next(struct walker *walker, struct place here);
/* Enters a signal handler, which will come back to `resume`. */
struct place walker_signal(struct walker *walker, struct place resume);

/* Replays the log that qemu/execlog.c wrote. */
struct replay;

/* Fills in an image whose path is set, from `file`. */
struct replay *replay_open(struct image *image, const char *file, const char *log,
			   struct synth_pool *pool);
/* The instruction after `previous` (null at first), or null at the end. */
struct insn *replay_next(struct replay *replay, const struct insn *previous);
void replay_close(struct replay *replay);

#endif
