// Two threads that sleep while they hold one std::mutex, and one that waits on a condition.
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace store
{
std::mutex guard;
}

static void use()
{
	for (int i = 0; i < 20; i++) {
		std::this_thread::sleep_for(std::chrono::milliseconds(2));
		std::lock_guard<std::mutex> held(store::guard);             /* TAKES */
		std::this_thread::sleep_for(std::chrono::milliseconds(20)); /* HOLDS */
	}
}

int main()
{
	std::mutex mutex;
	std::condition_variable condition;
	bool done = false;
	std::thread other(use), idle([&] {
		std::unique_lock<std::mutex> held(mutex);
		condition.wait(held, [&] { return done; });
	});
	use();
	other.join();
	std::lock_guard<std::mutex>{mutex}, done = true;
	condition.notify_one();
	idle.join();
}
