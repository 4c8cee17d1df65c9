/* The functions at the bottom of a stack, by name. Tables mark only some of them. */
#ifndef PDX_IMAGE_UNWIND_ROLES_H
#define PDX_IMAGE_UNWIND_ROLES_H

enum pdx_function_role {
	PDX_ROLE_NONE,
	PDX_ROLE_MAIN,
	PDX_ROLE_START_UP, /* only other start-up code calls it */
	PDX_ROLE_FIRST,	   /* nothing does, on this stack */
};

enum pdx_function_role pdx_function_role(const char *symbol);

#endif
