/* A loop around a jump table, for kernels.c and arm64_kernels.c. */
KERNEL void dispatch(int n)
{
	for (int i = 0; i < n; i++) { /* LOOP 1 1000 none none none */
		switch (words[i]) {
		case 0:
			sink = 5;
			break;
		case 1:
			sink += i;
			break;
		case 2:
			sink ^= n;
			break;
		case 3:
			sink *= 7;
			break;
		case 4:
			sink <<= 1;
			break;
		case 5:
			sink |= 9;
			break;
		default:
			abort();
		}
	}
}
