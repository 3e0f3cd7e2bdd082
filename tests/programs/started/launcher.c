#include <unistd.h>

int main(__attribute__((unused)) int argc, char **argv)
{
	return execv(argv[1], argv + 1);
}
