/* Has more different stacks than a profile keeps, and a deeper one than it follows. */
#define KEPT __attribute__((noinline))

static volatile int touched;

KEPT static void leaf(void)
{
	touched++;
}

/* Its two calls make 2^(depth + 1) - 1 different stacks. */
KEPT static void split(int depth) // NOLINT(misc-no-recursion)
{
	if (!depth)
		return;
	split(depth - 1);
	touched++;
	split(depth - 1);
	touched++;
}

KEPT static void descend(int depth) // NOLINT(misc-no-recursion)
{
	if (depth)
		descend(depth - 1);
	touched++;
}

int main(void)
{
	split(19);
	leaf();
	descend(70000);
	leaf();
	return 0;
}
