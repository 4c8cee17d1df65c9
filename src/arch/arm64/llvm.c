#include "arch/arm64/llvm.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "arch/arm64/encoding.h"
#include "arch/arm64/extensions.h"
#include "base/no_memory.h"
#include "base/out.h"

/* One release only: others know other features, and would name instructions otherwise. */
#define LIBRARY "libLLVM.so.19.1"

struct pdx_disassembler {
	pthread_mutex_t lock;
	void *library;
	struct pdx_error failure;

	/* From llvm-c/Disassembler.h, whose package is too large to require for three lines. */
	void *(*create)(const char *triple, const char *cpu, const char *features, void *info,
			int tag, void *describe_operand, void *find_symbol);
	size_t (*disassemble)(void *context, const uint8_t *bytes, uint64_t size, uint64_t address,
			      char *text, size_t text_size);
	void (*dispose)(void *context);

	void *contexts[PDX_A64_EXTENSIONS]; /* each is made when it is first used */
};

struct pdx_disassembler *pdx_disassembler_new(void)
{
	struct pdx_disassembler *made = calloc(1, sizeof(*made));

	if (made)
		pthread_mutex_init(&made->lock, NULL);
	return made;
}

void pdx_disassembler_free(struct pdx_disassembler *disassembler)
{
	if (!disassembler)
		return;
	for (size_t i = 0; i < PDX_A64_EXTENSIONS; i++)
		if (disassembler->contexts[i])
			disassembler->dispose(disassembler->contexts[i]);
	if (disassembler->library)
		dlclose(disassembler->library);
	pthread_mutex_destroy(&disassembler->lock);
	free(disassembler);
}

enum pdx_status pdx_disassembler_status(struct pdx_disassembler *disassembler,
					struct pdx_error *err)
{
	pthread_mutex_lock(&disassembler->lock);

	enum pdx_status status = disassembler->failure.status;

	if (status != PDX_OK)
		*err = disassembler->failure;
	pthread_mutex_unlock(&disassembler->lock);
	return status;
}

/* LLVM keeps its targets in a list of the whole process, and has no lock for it. */
static bool register_target(void *library)
{
	static const char *const steps[] = { "LLVMInitializeAArch64TargetInfo",
					     "LLVMInitializeAArch64TargetMC",
					     "LLVMInitializeAArch64Disassembler" };
	static pthread_mutex_t targets_lock = PTHREAD_MUTEX_INITIALIZER;
	bool found = true;

	pthread_mutex_lock(&targets_lock);
	for (size_t i = 0; found && i < PDX_COUNT(steps); i++) {
		void (*step)(void) = dlsym(library, steps[i]);

		if ((found = step))
			step();
	}
	pthread_mutex_unlock(&targets_lock);
	return found;
}

static enum pdx_status load(struct pdx_disassembler *self, struct pdx_error *err)
{
	errno = 0;
	if (!(self->library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE))) {
		const char *cause = dlerror();

		return pdx_dlopen_lacked_memory(cause) ? pdx_fail_memory(err)
						       : pdx_fail(err, PDX_NOT_FOUND, "%s", cause);
	}
	self->create = dlsym(self->library, "LLVMCreateDisasmCPUFeatures");
	self->disassemble = dlsym(self->library, "LLVMDisasmInstruction");
	self->dispose = dlsym(self->library, "LLVMDisasmDispose");
	if (!self->create || !self->disassemble || !self->dispose ||
	    !register_target(self->library))
		return pdx_fail(err, PDX_NOT_FOUND, LIBRARY " was built without AArch64");
	return PDX_OK;
}

static enum pdx_status make_context(struct pdx_disassembler *self, size_t last_extension,
				    struct pdx_error *err)
{
	PDX_CLEANUP(pdx_out_fini) struct pdx_out features = pdx_out_to_memory();

	if (!self->library)
		PDX_TRY(load(self, err));
	for (size_t i = 0; i <= last_extension; i++)
		pdx_out_printf(&features, "%s%s", i ? "," : "", pdx_a64_extensions[i].features);

	const char *list = pdx_out_text(&features);

	if (list)
		self->contexts[last_extension] =
			self->create("aarch64", "generic", list, NULL, 0, NULL, NULL);
	return self->contexts[last_extension] ? PDX_OK : pdx_fail_memory(err);
}

bool pdx_llvm_disassemble(struct pdx_disassembler *disassembler, size_t last_extension,
			  const uint8_t bytes[4], char text[PDX_INSN_TEXT_SIZE])
{
	void *const *context = &disassembler->contexts[last_extension];

	pthread_mutex_lock(&disassembler->lock);

	bool known = disassembler->failure.status == PDX_OK &&
		     (*context || make_context(disassembler, last_extension,
					       &disassembler->failure) == PDX_OK) &&
		     disassembler->disassemble(*context, bytes, PDX_A64_SIZE, 0, text,
					       PDX_INSN_TEXT_SIZE);

	pthread_mutex_unlock(&disassembler->lock);
	return known;
}
