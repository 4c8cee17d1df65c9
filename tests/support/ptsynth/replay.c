/* Replays an execlog log of a static x86-64 program, classifying instructions with Zydis. */
#include <Zydis/Zydis.h>
#include <elf.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/ptsynth/code.h"

#define DEFINES_BLOCK 0x80000000u

struct block {
	struct insn **first, **end;
};

struct replay {
	struct image *image;
	struct synth_pool *pool;
	uint64_t log_bias; /* logged address - ELF address */
	FILE *log;
	uint32_t words[1 << 14];
	size_t next_word, word_count;
	struct blob blocks;
	struct block rest; /* of the current block */
};

static void find_build_id(struct replay *replay, const uint8_t *at, size_t size)
{
	for (const uint8_t *end = at + size; at + sizeof(Elf64_Nhdr) <= end;) {
		const Elf64_Nhdr *note = (const void *)at;
		const uint8_t *body = at + sizeof(*note) + ((note->n_namesz + 3) & ~3u);

		if (note->n_type == NT_GNU_BUILD_ID && note->n_descsz <= 20) {
			char *hex = pool_new(replay->pool, 2 * note->n_descsz + 1, char);

			for (size_t i = 0; i < note->n_descsz; i++)
				snprintf(hex + 2 * i, 3, "%02x", body[i]);
			replay->image->build_id = hex;
		}
		at = body + ((note->n_descsz + 3) & ~3u);
	}
}

struct replay *replay_open(struct image *image, const char *file, const char *log,
			   struct synth_pool *pool)
{
	struct replay *replay = pool_new(pool, 1, struct replay);
	struct blob contents = blob_load(file);
	const uint8_t *bytes = pool_keep(pool, contents.data);
	const Elf64_Ehdr *elf = (const void *)bytes;

	if (contents.size < sizeof(*elf) || memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0 ||
	    elf->e_machine != EM_X86_64)
		errx(1, "%s: not an x86-64 ELF file", file);
	replay->image = image;
	replay->pool = pool;
	for (unsigned i = 0; i < elf->e_phnum; i++) {
		const Elf64_Phdr *segment = (const Elf64_Phdr *)(bytes + elf->e_phoff) + i;

		if (segment->p_type == PT_INTERP)
			errx(1, "%s: not statically linked", file);
		if (segment->p_type == PT_NOTE)
			find_build_id(replay, bytes + segment->p_offset, segment->p_filesz);
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
			image->address = segment->p_vaddr;
			image->file_offset = segment->p_offset;
			image->size = segment->p_filesz;
		}
	}
	image->bytes = bytes + image->file_offset;
	image->entry = elf->e_entry;
	image->relocatable = elf->e_type == ET_DYN;
	image->at = pool_new(pool, image->size, struct insn *);
	replay->log = fopen(log, "rb");
	if (!replay->log)
		err(1, "%s", log);
	return replay;
}

void replay_close(struct replay *replay)
{
	fclose(replay->log);
	blob_free(&replay->blocks);
}

static enum synth_kind classify(const ZydisDecodedInstruction *decoded)
{
	const uint64_t repeats =
		ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
	bool direct = decoded->raw.imm[0].is_relative;

	if (decoded->mnemonic == ZYDIS_MNEMONIC_SYSCALL)
		return SYNTH_SYSCALL;
	if (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
		errx(1, "far branches cannot be replayed");
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return SYNTH_COND;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return direct ? SYNTH_JUMP : SYNTH_JUMP_INDIRECT;
	case ZYDIS_CATEGORY_CALL:
		return direct ? SYNTH_CALL : SYNTH_CALL_INDIRECT;
	case ZYDIS_CATEGORY_RET:
		return SYNTH_RETURN;
	case ZYDIS_CATEGORY_STRINGOP:
		return decoded->attributes & repeats ? SYNTH_REPEAT : SYNTH_PLAIN;
	default:
		return SYNTH_PLAIN;
	}
}

/* A made-up cost; it only has to give timing packets a plausible density. */
static unsigned cost(const ZydisDecodedInstruction *decoded, enum synth_kind kind)
{
	const char *name = ZydisMnemonicGetString(decoded->mnemonic);

	if (kind == SYNTH_REPEAT)
		return 30 * TICKS_PER_CYCLE;
	if (strstr(name, "div") || strstr(name, "sqrt"))
		return 6 * TICKS_PER_CYCLE;
	return decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && decoded->raw.modrm.mod != 3 ? 8 : 5;
}

static struct insn *insn_at(struct replay *replay, uint64_t address)
{
	struct image *image = replay->image;
	uint64_t offset = address - image->address;
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	if (offset >= image->size)
		errx(1, "%s: executed %#" PRIx64 ", outside its code", image->path, address);
	if (image->at[offset])
		return image->at[offset];
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, image->bytes + offset,
						      image->size - offset, &decoded)))
		errx(1, "%s: cannot decode %#" PRIx64, image->path, address);
	struct insn *insn = pool_new(replay->pool, 1, struct insn);

	insn->address = address;
	insn->index = image->insn_count++;
	insn->size = decoded.length;
	insn->kind = classify(&decoded);
	insn->ticks = cost(&decoded, insn->kind);
	if (decoded.raw.imm[0].is_relative)
		insn->target = address + insn->size + decoded.raw.imm[0].value.s;
	return image->at[offset] = insn;
}

static bool read_word(struct replay *replay, uint32_t *word)
{
	if (replay->next_word == replay->word_count) {
		replay->next_word = 0;
		replay->word_count =
			fread(replay->words, sizeof(*word), LENGTH(replay->words), replay->log);
		if (!replay->word_count)
			return false;
	}
	*word = replay->words[replay->next_word++];
	return true;
}

static uint32_t need_word(struct replay *replay)
{
	uint32_t word;

	if (!read_word(replay, &word))
		errx(1, "%s: the log is truncated", replay->image->path);
	return word;
}

static void define_block(struct replay *replay, unsigned count)
{
	uint64_t address = need_word(replay);
	struct block block;

	address |= (uint64_t)need_word(replay) << 32;
	if (!replay->blocks.size)
		replay->log_bias = address - replay->image->entry;
	address -= replay->log_bias;
	block.first = block.end = pool_new(replay->pool, count, struct insn *);
	while (count--) {
		struct insn *insn = insn_at(replay, address);
		unsigned size = need_word(replay);

		/*
		 * qemu lists, with a short length, a last instruction that it gave up on because
		 * it crosses a page; the next block executes it.
		 */
		if (!count && size < insn->size && address % PAGE_BYTES + insn->size > PAGE_BYTES)
			break;
		if (size != insn->size)
			errx(1, "%s: the log does not match the file at %#" PRIx64,
			     replay->image->path, address);
		*block.end++ = insn;
		address += size;
	}
	blob_add(&replay->blocks, &block, sizeof(block));
}

/* All iterations of a REP string instruction are one instruction, as they are for Intel PT. */
static struct insn *next_logged(struct replay *replay, const struct insn *previous)
{
	for (;;) {
		uint32_t word;

		if (replay->rest.first != replay->rest.end) {
			struct insn *insn = *replay->rest.first++;

			if (insn != previous || insn->kind != SYNTH_REPEAT)
				return insn;
		} else if (!read_word(replay, &word)) {
			return NULL;
		} else if (word & DEFINES_BLOCK) {
			define_block(replay, word & ~DEFINES_BLOCK);
		} else if (word < ITEM_COUNT(replay->blocks, struct block)) {
			replay->rest = ITEMS(replay->blocks, struct block)[word];
		} else {
			errx(1, "%s: the log is corrupt", replay->image->path);
		}
	}
}

static bool can_follow(const struct insn *insn, const struct insn *next)
{
	if (!next)
		return insn->kind == SYNTH_SYSCALL;
	bool falls_through = next->address == insn->address + insn->size;

	switch (insn->kind) {
	case SYNTH_COND:
		return falls_through || next->address == insn->target;
	case SYNTH_JUMP:
	case SYNTH_CALL:
		return next->address == insn->target;
	case SYNTH_JUMP_INDIRECT:
	case SYNTH_CALL_INDIRECT:
	case SYNTH_RETURN:
		return true;
	default:
		return falls_through;
	}
}

struct insn *replay_next(struct replay *replay, const struct insn *previous)
{
	struct insn *next = next_logged(replay, previous);

	if (previous && !can_follow(previous, next))
		errx(1, "%s: the log breaks off after %#" PRIx64 " (a signal?)",
		     replay->image->path, previous->address);
	return next;
}
