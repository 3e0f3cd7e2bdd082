/* A 32-bit program that computes for a moment and exits with 3. */
	.globl _start
_start:
	mov $100000000, %ecx
1:	dec %ecx
	jnz 1b
	mov $1, %eax
	mov $3, %ebx
	int $0x80
