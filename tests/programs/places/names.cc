// C++ functions that count their own calls. Prints "NAME COUNT".
#include <cstdio>
#include <string>

#define APART __attribute__((noinline))

static volatile long pops, stack_pops, whole_puts, text_puts, hidden_calls, lambda_lines, sink;

namespace store
{
template <typename T> struct Queue {
	APART void pop(T value)
	{
		pops = pops + 1; /* template */
		sink = sink + static_cast<long>(value);
	}
};

struct Stack {
	static APART void pop()
	{
		stack_pops = stack_pops + 1;
	}
};

APART void put(long value)
{
	whole_puts = whole_puts + 1;
	sink = value;
}

APART void put(const std::string &text)
{
	text_puts = text_puts + 1;
	sink = static_cast<long>(text.size());
}

namespace
{
inline __attribute__((always_inline)) void hidden(long value)
{
	hidden_calls = hidden_calls + 1;
	put(value);
}
} // namespace
} // namespace store

template <typename Body> APART void thrice(Body body)
{
	for (int i = 0; i < 3; i++)
		body();
}

int main(int argc, char ** /* argv */)
{
	store::Queue<int> numbers;
	store::Queue<double> fractions;
	for (int i = 0; i < 100 * argc; i++) {
		numbers.pop(i);
		if (i % 2)
			fractions.pop(i);
		store::Stack::pop();
		store::put(std::string(static_cast<size_t>(i), 'x'));
		store::put(i);
		store::hidden(i);
		lambda_lines = lambda_lines + 1;
		thrice([&] { store::put(i); }); /* lambda */
	}
	std::printf("pop %ld\nput %ld\nput_text %ld\nhidden %ld\nlambda %ld\n", pops,
		    whole_puts + text_puts, text_puts, hidden_calls, lambda_lines);
}
