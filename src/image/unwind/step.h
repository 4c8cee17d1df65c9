/* The ways from a frame of a stack dump to its caller's. After a failure, the dump is as it was. */
#ifndef PDX_IMAGE_UNWIND_STEP_H
#define PDX_IMAGE_UNWIND_STEP_H

#include "image/unwind/dump.h"
#include "image/unwind/rule.h"

/* The rule is a PDX_RULE_EXACT. */
enum pdx_step_result pdx_step_by_rule(struct pdx_stack_dump *dump,
				      const struct pdx_unwind_rule *rule);

/* Out of the frame that the kernel built for a signal. False if the stack holds none here. */
bool pdx_step_from_signal(struct pdx_stack_dump *dump);

/* These are guesses: check where they lead. */
enum pdx_step_result pdx_step_by_frame_pointer(struct pdx_stack_dump *dump);
enum pdx_step_result pdx_step_from_leaf(struct pdx_stack_dump *dump);

/* Out of __kernel_vsyscall on i386, which has pushed so many of ecx, edx and ebp. */
enum { PDX_VSYSCALL_PUSHES = 3 };
enum pdx_step_result pdx_step_from_vsyscall(struct pdx_stack_dump *dump, unsigned pushes);

#endif
