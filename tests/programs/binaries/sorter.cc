// Spends its time in the standard library's templates.
#include <algorithm>
#include <vector>

#include "rounds.h"

namespace shop
{
struct Sorter {
	std::vector<unsigned> numbers = std::vector<unsigned>(10000);

	__attribute__((noinline)) void work()
	{
		for (size_t i = 0; i < numbers.size(); i++)
			numbers[i] = (numbers[i] + i) * 2654435761U;
		std::sort(numbers.begin(), numbers.end()); /* hot */
		numbers[0]++;
	}
};
} // namespace shop

int main()
{
	shop::Sorter sorter;
	while (!round_done())
		sorter.work();
}
