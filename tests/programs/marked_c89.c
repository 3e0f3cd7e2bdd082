/* Every marker, in the oldest C. */
#include <coztrace.h>

int main(void)
{
	int woken = 0;
	COZTRACE_SCOPE("scope");
	COZTRACE_BEGIN("pair");
	COZTRACE_PRE_BLOCK();
	COZTRACE_POST_BLOCK(woken++);
	COZTRACE_CATCH_UP();
	COZTRACE_END("pair");
	COZTRACE_BEGIN_KEYED("keyed", &woken);
	COZTRACE_END_KEYED("keyed", &woken);
	COZTRACE_PROGRESS();
	COZTRACE_PROGRESS_NAMED("named");
	return woken != 1;
}
