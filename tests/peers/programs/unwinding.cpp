// Leaves functions in every way but a plain return, and calls a probe after each.
#include <csetjmp>
#include <stdexcept>

#define KEPT extern "C" __attribute__((noinline))

static volatile int touched;
static std::jmp_buf landing;

// The store after a call keeps it from becoming a jump.
#define CALL(call) (call, touched = __LINE__)
#define PROBE(name) \
	KEPT void name() \
	{ \
		touched = __COUNTER__; \
	}

PROBE(after_tail_call)
PROBE(after_longjmp)
PROBE(in_destructor)
PROBE(in_handler)
PROBE(after_catch)
PROBE(in_the_depths)
PROBE(at_the_end)

KEPT void jumped_to()
{
	CALL(after_tail_call());
}

KEPT void jumping()
{
	touched = 1;
	jumped_to();
}

KEPT void leap(int depth)
{
	if (touched && !depth)
		std::longjmp(landing, 1); // NOLINT(cert-err52-cpp)
	if (depth)
		CALL(leap(depth - 1));
}

KEPT void set_landing()
{
	if (!setjmp(landing)) // NOLINT(cert-err52-cpp)
		CALL(leap(5));
	CALL(after_longjmp());
}

struct Guard {
	__attribute__((always_inline)) ~Guard()
	{
		CALL(in_destructor());
	}
};

KEPT void thrower()
{
	if (touched)
		throw std::runtime_error("thrown");
}

KEPT void guarded()
{
	const Guard guard;

	CALL(thrower());
}

KEPT void catcher()
{
	try {
		CALL(guarded());
	} catch (const std::exception &) {
		CALL(in_handler());
	}
	CALL(after_catch());
}

KEPT void descend(int depth)
{
	if (depth)
		CALL(descend(depth - 1));
	else
		CALL(in_the_depths());
}

int main()
{
	for (int round = 0; round < 3; round++) {
		CALL(jumping());
		CALL(set_landing());
		CALL(catcher());
	}
	CALL(descend(300));
	CALL(at_the_end());
	return 0;
}
