/*
 * qemu-user plugin: logs every executed translation block of a single-threaded guest.
 * usage: qemu-x86_64 -plugin execlog.so,out=FILE PROGRAM
 *
 * The log is a sequence of native 32-bit words:
 *   0x80000000|n, address low, address high, n lengths   define the next block
 *   id                                                   block `id` was entered
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The entry points of qemu's plugin ABI (version 1) that this calls. */
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void *), void *);
size_t qemu_plugin_tb_n_insns(const void *);
uint64_t qemu_plugin_tb_vaddr(const void *);
void *qemu_plugin_tb_get_insn(const void *, size_t);
size_t qemu_plugin_insn_size(const void *);

const int qemu_plugin_version = 1;

/* qemu gives the translation callback no pointer to keep this in. */
static struct {
	FILE *file;
	uint32_t words[1 << 14];
	size_t used;
	uintptr_t blocks;
} output;

static void flush(void)
{
	if (fwrite(output.words, sizeof(uint32_t), output.used, output.file) != output.used ||
	    fflush(output.file)) {
		perror("execlog");
		_Exit(1);
	}
	output.used = 0;
}

static void put(uint32_t word)
{
	output.words[output.used++] = word;
	if (output.used == sizeof(output.words) / sizeof(word))
		flush();
}

static void entered(unsigned vcpu, void *id)
{
	if (vcpu) {
		fputs("execlog: threads are not supported\n", stderr);
		_Exit(1);
	}
	put((uintptr_t)id);
}

static void translated(uint64_t plugin, void *block)
{
	size_t count = qemu_plugin_tb_n_insns(block);
	uint64_t address = qemu_plugin_tb_vaddr(block);

	(void)plugin;
	put(0x80000000u | count);
	put(address);
	put(address >> 32);
	for (size_t i = 0; i < count; i++)
		put(qemu_plugin_insn_size(qemu_plugin_tb_get_insn(block, i)));
	qemu_plugin_register_vcpu_tb_exec_cb(block, entered, 0, (void *)output.blocks++);
}

static void finished(uint64_t plugin, void *data)
{
	(void)plugin;
	(void)data;
	flush();
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv)
{
	(void)info;
	if (argc == 1 && !strncmp(argv[0], "out=", 4))
		output.file = fopen(argv[0] + 4, "wb");
	if (!output.file) {
		fputs("execlog: needs out=FILE, writable\n", stderr);
		return -1;
	}
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, translated);
	qemu_plugin_register_atexit_cb(plugin, finished, NULL);
	return 0;
}
