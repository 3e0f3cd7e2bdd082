/*
 * Lines and functions that compilers copy, split and shuffle. Each counts its own visits, and the
 * program prints the counts as "NAME COUNT".
 */
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))
#define SHOW(name) printf(#name " %ld\n", name##_count)

static volatile long plain_count, loop_count, nested_count, branch_count, rare_count, case_count,
	macro_count, statements_count, call_count, copied_count, split_count, cloned_count,
	recursive_count, oneline_count, brace_count, sink;

static APART void consume(long value)
{
	sink += value;
}

static APART __attribute__((cold)) void complain(long value)
{
	sink -= value;
}

static APART void plain(long n)
{
	consume(n);
	plain_count++; /* plain */
	consume(n + 1);
}

static APART void loops(long n)
{
	for (long i = 0; i < n % 7; i++) {
		loop_count++; /* loop */
		for (long j = 0; j < i; j++) {
			consume(j);
			nested_count++; /* nested */
		}
		consume(i);
	}
}

static APART void branches(long n)
{
	if (n % 3 == 0)
		consume(n);
	branch_count++; /* branch */
	if (n % 3 == 0)
		consume(-n);
	if (n % 50 == 0) {
		complain(n);
		rare_count++; /* rare */
		complain(-n);
	}
}

static APART void cases(long n)
{
	switch (n % 6) {
	case 0:
		consume(3);
		break;
	case 1:
		sink ^= n;
		break;
	case 2:
		case_count++; /* case */
		break;
	case 3:
		complain(n);
		break;
	case 4:
		sink *= n;
		break;
	default:
		sink = 0;
	}
}

INLINED void helper(long n)
{
	sink += n;
	consume(n);
}

#define THREE_STEPS(n)              \
	do {                        \
		macro_count++;      \
		helper(n);          \
		if ((n) % 2)        \
			consume(n); \
	} while (0)

INLINED void only_inlined_code(void)
{
	call_count++;
}

// clang-format off
static APART void oneline(long n) { oneline_count++; for (long i = 0; i < n % 9; i++) sink += i; } /* oneline */

static APART void crowded(long n)
{
	THREE_STEPS(n); /* macro */
	statements_count++; consume(n); if (n % 2) consume(1); consume(2); /* statements */
	only_inlined_code(); /* call */
	consume(n);
}
// clang-format on

INLINED void copied(long n)
{
	copied_count++; /* copied */
	consume(n);
}

INLINED void brace(long n)
{ /* brace */
	brace_count++;
	consume(n);
}

static void (*volatile brace_apart)(long) = brace;

static APART void copies(long n)
{
	copied(n);
	copied(n + 1);
	if (n % 4 == 0)
		copied(n + 2);
	brace(n);
	brace_apart(n);
}

/* gcc inlines the test and leaves the rest in split.part.0. */
static void split(long n)
{
	split_count++; /* split */
	if (__builtin_expect(n % 16 != 0, 1))
		return;
	for (long i = 0; i < n % 5; i++) {
		consume(i * n);
		consume(sink / (i + 1));
		consume(sink % (i + 3));
		consume(sink * (i + 5));
		consume(sink - (i + 7));
		consume(sink ^ (i + 9));
	}
}

/* gcc drops the unused and the constant argument, in a clone. */
static APART void cloned(const long *value, long step, __attribute__((unused)) long spare)
{
	cloned_count++; /* cloned */
	consume(*value * step);
}

static APART long recursive(long n)
{
	recursive_count++; /* recursive */
	long below = n > 0 ? recursive(n - 1) : 0;
	consume(below);
	return below + 1;
}

static APART void bare(long n)
{
	if (n % 2) {
		consume(n);
		n++; /* bare */
	}
	consume(0);
	consume(1);
}

static APART void once(long n)
{
	plain(n);
	loops(n);
	branches(n);
	cases(n);
	bare(n);
	oneline(n);
	crowded(n);
	copies(n);
	split(n);
	split(n * 3);
	cloned(&n, 3, n);
	consume(recursive(n % 4));
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0; /* first */

	/* no code */

	for (long n = 0; n < rounds; n++) /* next */
		once(n);
	SHOW(plain), SHOW(loop), SHOW(nested), SHOW(branch), SHOW(rare), SHOW(case), SHOW(macro);
	SHOW(statements), SHOW(call), SHOW(copied), SHOW(split), SHOW(cloned), SHOW(recursive);
	SHOW(oneline), SHOW(brace);
	return 0;
}
