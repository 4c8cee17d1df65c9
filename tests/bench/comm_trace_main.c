/*
 * Writes a PinComm trace of a made-up program: four threads that call down into their own code and
 * a library, allocate, change region, and read what recent calls wrote, at times on another thread.
 * It prints the bytes that were read from another thread.
 *
 * usage: comm-trace RECORDS FILE     (gzip, unless FILE ends in .raw)
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { THREADS = 4, FUNCTIONS = 2000, OWN_FUNCTIONS = 1400, MOST_DEPTH = 24, RECENT = 64 };
enum { MOST_VALUES = 8 };

struct call {
	uint32_t function, number, region;
};

struct thread {
	struct call stack[MOST_DEPTH], recent[RECENT];
	uint32_t depth, calls, block;
	uint64_t count;
};

struct program {
	gzFile file;
	uint64_t records, random, count, crossed;
	struct thread threads[THREADS];
};

static uint32_t below(struct program *p, uint32_t limit)
{
	p->random = p->random * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t)(p->random >> 33) % limit;
}

static void put_number(struct program *p, char tag, uint64_t value)
{
	uint8_t bytes[9] = { (uint8_t)tag };

	for (int i = 0; i < 8; i++)
		bytes[1 + i] = (uint8_t)(value >> 8 * i);
	gzwrite(p->file, bytes, tag == 'l' ? 9 : tag == 'c' ? 2 : 5);
}

static void put_text(struct program *p, const char *text)
{
	put_number(p, 's', strlen(text) + 1);
	gzwrite(p->file, text, (unsigned)strlen(text) + 1);
}

/* Each of the tags c, i and l takes a value. */
static void put_items(struct program *p, const char *tags, const uint64_t values[MOST_VALUES])
{
	for (; *tags; tags++) {
		if (strchr("cil", *tags))
			put_number(p, *tags, *values++);
		else
			gzputc(p->file, *tags);
		p->records += *tags == '\n';
	}
}
#define PUT(p, tags, ...) put_items(p, tags, (const uint64_t[MOST_VALUES]){ __VA_ARGS__ })

static uint32_t address_of(uint32_t function)
{
	return 0x401000 + 256 * function;
}

static void declare(struct program *p, uint32_t function)
{
	char name[32];

	snprintf(name, sizeof(name), "step_%u", function);
	PUT(p, "ci", 'F', address_of(function));
	put_text(p, function < OWN_FUNCTIONS ? "/opt/demo/app" : "/usr/lib/libdemo.so");
	put_text(p, name);
	put_text(p, function < OWN_FUNCTIONS ? "app.c" : "");
	PUT(p, "i\n", function < OWN_FUNCTIONS ? 10 * function : 0);
}

static void enter(struct program *p, uint32_t index)
{
	struct thread *t = &p->threads[index];
	struct call caller = t->depth ? t->stack[t->depth - 1] : (struct call){ 0 };
	struct call call = { (caller.function * 7 + 1 + below(p, 6)) % FUNCTIONS, ++t->calls,
			     caller.region };

	if (t->depth < MOST_DEPTH / 2)
		call.function %= OWN_FUNCTIONS;
	else if (caller.function >= OWN_FUNCTIONS)
		call.function = OWN_FUNCTIONS + call.function % (FUNCTIONS - OWN_FUNCTIONS);
	PUT(p, "ciiiil\n", 'E', index, address_of(call.function), call.number,
	    address_of(caller.function) + 37, p->count);
	if (!below(p, 50)) {
		call.region = below(p, 16);
		PUT(p, "ciil\n", 'G', index, call.region, t->count);
	}
	if (!below(p, 20)) {
		if (t->block)
			PUT(p, "cii\n", 'N', index, t->block);
		t->block = 0x10000000 + (call.number * THREADS + index) * 64;
		PUT(p, "ciiiii\n", 'M', index, 0, 0, t->block, 16U << below(p, 10));
	}
	t->stack[t->depth++] = call;
}

static void leave(struct program *p, uint32_t index)
{
	struct thread *t = &p->threads[index];
	struct call call = t->stack[--t->depth];

	PUT(p, "ciii", 'C', index, call.region, call.number);
	if (t->depth)
		PUT(p, "(iiil)", index, t->stack[t->depth - 1].region,
		    t->stack[t->depth - 1].number, 8 + 8 * below(p, 4));
	for (uint32_t sources = below(p, 3); sources--;) {
		uint32_t writer = below(p, 10) ? index : below(p, THREADS);
		struct call source = p->threads[writer].recent[below(p, RECENT)];
		uint32_t bytes = 4U << below(p, 10);

		writer = source.number ? writer : 0;
		p->crossed += writer == index ? 0 : bytes;
		PUT(p, "(iiil)", writer, source.region, source.number, bytes);
	}
	PUT(p, "\ncili\n", 'X', index, t->count, 0);
	t->recent[call.number % RECENT] = call;
}

static void run(struct program *p, uint64_t records)
{
	for (uint32_t index = 0; p->records < records;
	     index = below(p, 40) ? index : below(p, THREADS)) {
		struct thread *t = &p->threads[index];
		uint32_t instructions = 5 + below(p, 200);

		t->count += instructions;
		p->count += instructions;
		if (t->depth < 2 || below(p, MOST_DEPTH) >= t->depth)
			enter(p, index);
		else
			leave(p, index);
	}
	for (uint32_t index = 0; index < THREADS; index++)
		while (p->threads[index].depth)
			leave(p, index);
}

int main(int argc, char **argv)
{
	struct program p = { .random = 1 };
	const char *suffix = argc == 3 ? strrchr(argv[2], '.') : NULL;

	if (argc != 3) {
		fputs("usage: comm-trace RECORDS FILE\n", stderr);
		return 2;
	}
	p.file = gzopen(argv[2], suffix && !strcmp(suffix, ".raw") ? "wT" : "w1");
	if (!p.file) {
		perror(argv[2]);
		return 1;
	}
	put_text(&p, "START");
	PUT(&p, "\n", 0);
	for (uint32_t function = 0; function < FUNCTIONS; function++)
		declare(&p, function);
	run(&p, strtoull(argv[1], NULL, 10));
	put_text(&p, "STOP");
	PUT(&p, "\n", 0);
	put_text(&p, "END");
	PUT(&p, "\n", 0);
	printf("%" PRIu64 "\n", p.crossed);
	return gzclose(p.file) != Z_OK;
}
