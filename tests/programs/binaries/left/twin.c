/* Has a namesake in the next folder, with its loop on the same line. */
void left(void)
{
	for (volatile long i = 0; i < 100000; i++) /* hot */
		;
}
