void left(void);
void right(void);

void work(void)
{
	left();
	right();
}
