/* A thread pool whose tasks spend three quarters of their time in heavy(), for some seconds. */
import java.util.concurrent.*;

public class Pool {
	static volatile long sink;

	static long heavy(long x) {
		for (int i = 0; i < 900000; i++)
			x = x * x + i;
		return x;
	}

	static long light(long x) {
		for (int i = 0; i < 300000; i++)
			x = x * x + i;
		return x;
	}

	static void serve() {
		sink = light(heavy(sink));
	}

	public static void main(String[] args) throws Exception {
		ExecutorService pool = Executors.newFixedThreadPool(2);
		long end = System.nanoTime() + Long.parseLong(args[0]) * 1000000;
		while (System.nanoTime() < end) {
			Future<?> one = pool.submit(Pool::serve), other = pool.submit(Pool::serve);
			one.get();
			other.get();
		}
		pool.shutdown();
	}
}
