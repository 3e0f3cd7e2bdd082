// Calls a coroutine 100 times, and resumes it four times for each.
#include <coroutine>

struct Task {
	struct promise_type {
		Task get_return_object()
		{
			return {std::coroutine_handle<promise_type>::from_promise(*this)};
		}
		std::suspend_always initial_suspend()
		{
			return {};
		}
		std::suspend_always final_suspend() noexcept
		{
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
		}
	};
	std::coroutine_handle<> handle;
};

__attribute__((noinline)) Task serve() /* serve */
{
	for (int round = 0; round < 3; round++) {
		for (long i = 0; i < 1000000; i++)
			__asm__ volatile("" : "+r"(i));
		co_await std::suspend_always{};
	}
}

int main()
{
	for (int i = 0; i < 100; i++) {
		Task task = serve();
		while (!task.handle.done())
			task.handle.resume();
		task.handle.destroy();
	}
}
