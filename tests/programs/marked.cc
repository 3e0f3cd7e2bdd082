/*
 * Every marker, in templates and inline functions. Built twice, with and without MAIN, it makes a
 * program of two units or one with a library, and passes "shared" 6 times and "scope" 4 times.
 */
#include <coztrace.h>

template <int N> int scaled(int value)
{
	COZTRACE_SCOPE("scope");
	if (value < 0)
		throw value;
	COZTRACE_PROGRESS_NAMED("shared");
	return value * N;
}

inline int both(int value)
{
	COZTRACE_PRE_BLOCK();
	COZTRACE_POST_BLOCK(value > 1);
	COZTRACE_CATCH_UP();
	COZTRACE_PROGRESS_NAMED("shared");
	return scaled<2>(value) + scaled<3>(value);
}

int elsewhere(int value);

#ifdef MAIN
int main()
{
	return both(1) + elsewhere(2) != 15;
}
#else
int elsewhere(int value)
{
	return both(value);
}
#endif
