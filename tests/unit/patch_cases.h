/* Functions of one argument in assembler, each with a spot at NAME_spot and its end at NAME_end. */
#pragma once

#include <stdint.h>

struct patch_case {
	const char *name;
	uint64_t (*function)(uint64_t);
	const char *spot, *end;
	const char *refusal; /* a part of the reason, or NULL if it must be patched */
};

#define SAFE_CASES(CASE)                                                                          \
	CASE(prologue, "",                                                                        \
	     "push %rbx; mov %rdi, %rbx; add $3, %rbx; mov %rbx, %rax; pop %rbx; ret", NULL)      \
	CASE(landing, "", "endbr64; lea 1(%rdi), %rax; add %rax, %rax; ret", NULL)                \
	CASE(tiny, "", "lea 1(%rdi), %eax; ret", NULL)                                            \
	CASE(live_flags, "mov %rdi, %rax; add %rdi, %rdi",                                        \
	     "nop; pushf; pop %rdx; and $0x8d5, %edx; add %rdx, %rax; ret", NULL)                 \
	CASE(red_zone, "mov %rdi, -8(%rsp); mov %rdi, -128(%rsp)",                                \
	     "mov -8(%rsp), %rax; lea (%rax,%rax), %rax; xchg %rax, %rdx; mov -128(%rsp), %rax; " \
	     "lea (%rax,%rdx), %rax; ret",                                                        \
	     NULL)                                                                                \
	CASE(relative, "xor %eax, %eax", "cmpl $7, seven(%rip); sete %al; add %rdi, %rax; ret",   \
	     NULL)                                                                                \
	CASE(short_branch, "",                                                                    \
	     "test $1, %dil; jz 1f; lea 9(%rdi), %rax; ret; 1: mov %rdi, %rax; ret", NULL)        \
	CASE(tail_jump, "", "inc %edi; jmp tiny", NULL)                                           \
	CASE(lone_call, "push %rbx", "call return_address_less; pop %rbx; ret", NULL)             \
	CASE(push_and_call, "",                                                                   \
	     "push %rdi; call return_address_less; pop %rdx; add %rdx, %rax; ret", NULL)          \
	CASE(register_call, "push %rbx; lea return_address_less(%rip), %rax",                     \
	     "inc %rdi; call *%rax; pop %rbx; ret", NULL)                                         \
	CASE(memory_call, "", "push %rbx; call *callee(%rip); pop %rbx; ret", NULL)

#define UNSAFE_CASES(CASE)                                                                         \
	CASE(loop, "", "xor %eax, %eax; 1: inc %eax; dec %edi; jg 1b; ret", "a jump leads")        \
	CASE(loop_at_landing, "", "endbr64; 1: sub $1000, %edi; jg 1b; ret", "a jump leads")       \
	CASE(skipped_prefix, "jz 1f", "lock; 1: incl seven(%rip); ret", "a jump leads")            \
	CASE(neighbour, "",                                                                        \
	     "xor %eax, %eax; .Lnear: inc %eax; inc %eax; ret; .set neighbour_end, .; jmp .Lnear", \
	     "neighbouring")                                                                       \
	CASE(cold, "",                                                                             \
	     "xor %eax, %eax; 1: inc %eax; inc %eax; ret; .pushsection .text.far, \"ax\"; .skip "  \
	     "512, 0xcc; jmp 1b; .skip 512, 0xcc; .popsection",                                    \
	     "from elsewhere")                                                                     \
	CASE(table, "lea 3f(%rip), %rdx; movslq (%rdx,%rdi,4), %rax; add %rdx, %rax; jmp *%rax",   \
	     "1: inc %eax; 2: inc %eax; inc %eax; ret; .pushsection .rodata; .balign 4; 3: .long " \
	     "1b - 3b, 2b - 3b; .popsection",                                                      \
	     "a jump table")                                                                       \
	CASE(pointer, "",                                                                          \
	     "inc %eax; 1: inc %eax; inc %eax; ret; .pushsection .data; .balign 8; .quad 1b; "     \
	     ".popsection",                                                                        \
	     "a pointer")                                                                          \
	CASE(computed, "lea 1f(%rip), %rax; add %rdi, %rax; jmp *%rax",                            \
	     "1: inc %eax; inc %eax; inc %eax; ret", "computes")                                   \
	CASE(catching,                                                                             \
	     ".cfi_startproc; .cfi_personality 0x1b, return_address_less; .cfi_lsda 0x1b, "        \
	     ".Ltable",                                                                            \
	     "inc %eax; 1: inc %eax; inc %eax; ret; .cfi_endproc; .pushsection "                   \
	     ".gcc_except_table, \"a\"; .Ltable: .byte 0xff, 0xff, 1, 4, 0, 1, 1b - catching, 0; " \
	     ".popsection",                                                                        \
	     "an exception")                                                                       \
	CASE(restartable, "",                                                                      \
	     "1: mov $1, %eax; 2: ret; 3: ret; .pushsection .data; .balign 32; .quad 0, 1b, 2b - " \
	     "1b, 3b; .popsection",                                                                \
	     "restartable")                                                                        \
	CASE(short_call, "", "call *%rdi; inc %eax; inc %eax; ret", "a call returns")              \
	CASE(kernel_entry, "", "xor %eax, %eax; syscall; inc %eax; ret",                           \
	     "syscall cannot be moved")                                                            \
	CASE(no_padding, "", "ret; inc %eax; inc %eax; ret", "ends before")                        \
	CASE(two_pages, "nop; .balign 4096; .skip 4094, 0x90", "mov $1, %eax; ret", "two pages")

/* A case may set its end early, to leave code of its own outside the function. */
/* clang-format off */
#define DEFINE_CASE(name, before, from_spot, refusal) \
	uint64_t name(uint64_t); \
	extern const char name##_spot[], name##_end[]; \
	__asm__(".pushsection .text; .balign 64; .globl " #name ", " #name "_spot, " #name "_end\n" \
		#name ": " before "\n" \
		#name "_spot: " from_spot "\n" \
		".balign 16; .ifndef " #name "_end; " #name "_end:; .endif; .popsection");
/* clang-format on */
#define LIST_CASE(name, before, from_spot, refusal) {#name, name, name##_spot, name##_end, refusal},

__asm__(".pushsection .text\n"
	"return_address_less: mov (%rsp), %rax; sub %rdi, %rax; ret\n"
	".popsection; .pushsection .data; .balign 8\n"
	"callee: .quad return_address_less\n"
	"seven: .long 7\n"
	".popsection");

SAFE_CASES(DEFINE_CASE)
UNSAFE_CASES(DEFINE_CASE)
DEFINE_CASE(load, "", "mov %rdi, %rax; mov (%rax), %rax; ret", NULL)
