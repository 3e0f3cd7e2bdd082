/*
 * Markers for coztrace, the causal profiler. For C and C++; there is nothing to link.
 *
 *   COZTRACE_PROGRESS();               one unit of work is done; the point is called FILE:LINE
 *   COZTRACE_PROGRESS_NAMED("frame");  the same, with a name
 *   COZTRACE_BEGIN("request");         a piece of work starts, whose latency matters
 *   COZTRACE_END("request");           it ends, in any thread
 *   COZTRACE_BEGIN_KEYED("job", key);  where pieces overtake each other: an integer or a pointer
 *   COZTRACE_END_KEYED("job", key);    tells which of them ends, by its low 56 bits
 *   COZTRACE_SCOPE("request");         a declaration: begins here, and ends with its block
 *
 * Hints for a wait that the kernel cannot see, such as a spin:
 *
 *   COZTRACE_PRE_BLOCK();              this thread starts to wait
 *   COZTRACE_POST_BLOCK(by_peer);      it has stopped; true if another thread ended the wait
 *   COZTRACE_CATCH_UP();               this thread is about to end another's wait
 *
 * A name is a string literal, and markers of one kind and name add up. A marker makes no system
 * call, takes no lock and is safe in a signal handler. With COZTRACE_DISABLE defined, and anywhere
 * but on x86-64 and arm64 Linux with gcc or clang, the markers compile to nothing.
 */
#ifndef COZTRACE_H
#define COZTRACE_H

#define COZTRACE_JOIN_(a, b) a##b
#define COZTRACE_LOCAL_(line) COZTRACE_JOIN_(coztrace_scope_, line)

/* gcc's large position-independent model cannot hand an address to the assembler. */
#if defined(COZTRACE_DISABLE) || !defined(__GNUC__) || !defined(__linux__) ||     \
	!(defined(__x86_64__) || defined(__AARCH64EL__)) || defined(__ILP32__) || \
	(defined(__code_model_large__) && defined(__PIC__))

#define COZTRACE_PROGRESS() ((void)0)
#define COZTRACE_PROGRESS_NAMED(name) ((void)sizeof("" name))
#define COZTRACE_BEGIN(name) ((void)sizeof("" name))
#define COZTRACE_END(name) ((void)sizeof("" name))
#define COZTRACE_BEGIN_KEYED(name, key) ((void)sizeof("" name), (void)(key))
#define COZTRACE_END_KEYED(name, key) ((void)sizeof("" name), (void)(key))
#define COZTRACE_SCOPE(name)                                \
	enum {                                              \
		COZTRACE_LOCAL_(__LINE__) = sizeof("" name) \
	}
#define COZTRACE_PRE_BLOCK() ((void)0)
#define COZTRACE_CATCH_UP() ((void)0)
#define COZTRACE_POST_BLOCK(woken_by_peer) ((void)(woken_by_peer))

#else

/*
 * Layout 1, which never changes; another layout would take another number and other symbols.
 *
 * The writable section coztrace_sites is a row of records, and needs no relocation at run time:
 *
 *    0  "CozT"
 *    4  16 bits: the layout
 *    6  16 bits: 0 progress, 1 begin, 2 end, 3 pre-block, 4 catch-up, 5 and 6 post-block after a
 *       peer and after anything else, 255 a ring
 *    8  32 bits: the size of the record, a multiple of 64
 *   12  32 bits: the distance from here to the name; for a catch-up, to an instruction that all of
 *       them pass; for a ring, to its slots
 *   16  64 bits: the visits; for a ring, the next ticket
 *   24  32 bits: written only by the profiler; events go into a ring while this is not 0
 *   28  32 bits: the line, if the name is that of a file; for a ring, log2 of its slots
 *
 * An event takes a ticket and fills the slot ticket % slots with two 64-bit words. The low 8 bits
 * of both are those of ticket / slots, so a reader knows a slot that is stale or half written.
 * Above them, the first has the time stamp counter; the second has 24 bits of TSC_AUX (on arm64,
 * of the processor's number), and then the
 * distance from the ring's record to the site's. Nothing ever waits for the reader.
 * An event with a key takes two tickets. The first slot has the key in place of the counter, and
 * the distance 0.
 */

/* clang-format off */
#define COZTRACE_RECORD_(label, kind, target, count, last) \
	".balign 64\n" \
	label ": .ascii \"CozT\"\n" \
	".short 1, " kind "\n" \
	".long 64, " target " - " label " - 12\n" \
	".quad " count "\n" \
	".long 0, " last "\n" \
	".zero 32\n"

/* "?" puts the record in its function's group, so that the linker keeps or drops both. */
#define COZTRACE_SITE_(kind, target, line) \
	".pushsection coztrace_sites, \"aw?\", @progbits\n" \
	COZTRACE_RECORD_(".Lcoztrace_site%=", kind, target, "0", line) \
	".popsection\n"

/* One of each in a program or a shared library. */
#define COZTRACE_ONCE_(symbol, definition) \
	".ifndef " symbol "\n" \
	".weak " symbol "\n" \
	".hidden " symbol "\n" \
	definition \
	".popsection\n" \
	".endif\n"

#define COZTRACE_RING_ \
	COZTRACE_ONCE_("coztrace_slots_1", \
		".pushsection .bss.coztrace_slots_1, \"awG\", @nobits, coztrace_ring_1, comdat\n" \
		".balign 64\n" \
		"coztrace_slots_1: .zero 16 << 14\n") \
	COZTRACE_ONCE_("coztrace_ring_1", \
		".pushsection coztrace_sites, \"awG\", @progbits, coztrace_ring_1, comdat\n" \
		".balign 64\n" \
		"coztrace_ring_1:\n" \
		COZTRACE_RECORD_(".Lcoztrace_ring%=", "255", "coztrace_slots_1", "1 << 14", "14"))

#ifdef __x86_64__

/* Intel's syntax, because it alone gets through both compilers with either setting of -masm. */
#define COZTRACE_CODE_(code) "{.intel_syntax noprefix\n|}" code "{.att_syntax\n|}"

/* Jumps there and back, as a call would write to the red zone. The bytes are endbr64. */
#define COZTRACE_PASS_GATE_ \
	COZTRACE_ONCE_("coztrace_gate_1", \
		".pushsection .text.coztrace_gate_1, \"axG\", @progbits, coztrace_gate_1, comdat\n" \
		"coztrace_gate_1: jmp rcx\n") \
	"lea rcx, [rip + .Lcoztrace_back%=]\n" \
	"jmp coztrace_gate_1\n" \
	".Lcoztrace_back%=: .byte 0xf3, 0x0f, 0x1e, 0xfa\n"

/* `load_site` puts the site's address in rsi, and `put_key` moves the ticket in esi on. */
#define COZTRACE_SLOTS_(load_site, tickets, put_key) \
	COZTRACE_RING_ \
	"cmp dword ptr [rip + coztrace_ring_1 + 24], 0\n" \
	"je .Lcoztrace_done%=\n" \
	load_site \
	"rdtscp\n" \
	"shl rdx, 32\n" \
	"or rdx, rax\n" \
	"shl rdx, 8\n" \
	"shl ecx, 8\n" \
	"lea rax, [rip + coztrace_ring_1]\n" \
	"sub rsi, rax\n" \
	"shl rsi, 32\n" \
	"or rcx, rsi\n" \
	"mov esi, " tickets "\n" \
	"lock xadd [rax + 16], rsi\n" \
	put_key \
	"mov eax, esi\n" \
	"shr eax, 14\n" \
	"mov dl, al\n" \
	"mov cl, al\n" \
	"and esi, 0x3fff\n" \
	"shl esi, 4\n" \
	"lea rax, [rip + coztrace_slots_1]\n" \
	"mov [rax + rsi], rdx\n" \
	"mov [rax + rsi + 8], rcx\n" \
	".Lcoztrace_done%=:\n"

#define COZTRACE_PUT_KEY_ \
	"mov r8d, esi\n" \
	"shr r8d, 14\n" \
	"movzx r8d, r8b\n" \
	"mov r9, rdi\n" \
	"shl r9, 8\n" \
	"or r9, r8\n" \
	"mov r10d, esi\n" \
	"and r10d, 0x3fff\n" \
	"shl r10d, 4\n" \
	"lea rax, [rip + coztrace_slots_1]\n" \
	"mov [rax + r10], r9\n" \
	"mov [rax + r10 + 8], r8\n" \
	"inc esi\n"
#define COZTRACE_KEY_IN_ "D"
#define COZTRACE_KEY_CLOBBERS_ "r8", "r9", "r10"

#define COZTRACE_COUNT_ "lock inc qword ptr [rip + .Lcoztrace_site%= + 16]\n"
#define COZTRACE_LOAD_ "lea rsi, [rip + .Lcoztrace_site%=]\n"
#define COZTRACE_COUNT_GIVEN_ "lock inc qword ptr [rsi + 16]\n"
#define COZTRACE_GIVE_ COZTRACE_LOAD_
#define COZTRACE_SITE_IN_ "S"
#define COZTRACE_NAME_IN_ "i"
#define COZTRACE_NAME_(operand) "%c" operand
#define COZTRACE_COUNT_CLOBBERS_ "cc"
#define COZTRACE_GIVEN_CLOBBERS_ "rax", "rcx", "rdx", "cc", "memory"
#define COZTRACE_CLOBBERS_ "rsi", COZTRACE_GIVEN_CLOBBERS_

#else

#define COZTRACE_CODE_(code) code
#define COZTRACE_ADDRESS_(to, symbol) "adrp " to ", " symbol "\nadd " to ", " to ", :lo12:" symbol "\n"

/* Adds to the count of the record at `record`, and leaves the count before in x11. */
#define COZTRACE_ADD_(record, amount, label) \
	"add x10, " record ", 16\n" \
	label ": ldxr x11, [x10]\n" \
	"add x16, x11, " amount "\n" \
	"stxr w17, x16, [x10]\n" \
	"cbnz w17, " label "\n"

#define COZTRACE_PASS_GATE_ \
	COZTRACE_ONCE_("coztrace_gate_1", \
		".pushsection .text.coztrace_gate_1, \"axG\", @progbits, coztrace_gate_1, comdat\n" \
		".balign 4\n" \
		"coztrace_gate_1: ret\n") \
	"bl coztrace_gate_1\n"

/* `load_site` puts the site's address in x9, and `put_key` moves the ticket in x11 on. The
 * processor's number is in glibc's rseq area. */
#define COZTRACE_SLOTS_(load_site, tickets, put_key) \
	COZTRACE_RING_ \
	COZTRACE_ADDRESS_("x12", "coztrace_ring_1") \
	"ldr w11, [x12, 24]\n" \
	"cbz w11, .Lcoztrace_done%=\n" \
	load_site \
	"sub x9, x9, x12\n" \
	"mov w13, -1\n" \
	".weak __rseq_offset\n" \
	"adrp x11, :got:__rseq_offset\n" \
	"ldr x11, [x11, :got_lo12:__rseq_offset]\n" \
	"cbz x11, .Lcoztrace_stamp%=\n" \
	"ldr x11, [x11]\n" \
	"mrs x10, tpidr_el0\n" \
	"add x10, x10, x11\n" \
	"ldr w13, [x10, 4]\n" \
	".Lcoztrace_stamp%=: lsl w13, w13, 8\n" \
	"orr x13, x13, x9, lsl 32\n" \
	"isb\n" \
	"mrs x9, cntvct_el0\n" \
	"lsl x9, x9, 8\n" \
	COZTRACE_ADD_("x12", tickets, ".Lcoztrace_ticket%=") \
	put_key \
	"bfxil x9, x11, 14, 8\n" \
	"bfxil x13, x11, 14, 8\n" \
	"and x11, x11, 0x3fff\n" \
	COZTRACE_ADDRESS_("x10", "coztrace_slots_1") \
	"add x10, x10, x11, lsl 4\n" \
	"stp x9, x13, [x10]\n" \
	".Lcoztrace_done%=:\n"

#define COZTRACE_PUT_KEY_ \
	"ubfx x17, x11, 14, 8\n" \
	"and x16, x11, 0x3fff\n" \
	COZTRACE_ADDRESS_("x10", "coztrace_slots_1") \
	"add x10, x10, x16, lsl 4\n" \
	"orr x16, x17, %1, lsl 8\n" \
	"stp x16, x17, [x10]\n" \
	"add x11, x11, 1\n"
#define COZTRACE_KEY_IN_ "r"
#define COZTRACE_KEY_CLOBBERS_ "cc"

#define COZTRACE_LOAD_ COZTRACE_ADDRESS_("x9", ".Lcoztrace_site%=")
#define COZTRACE_COUNT_ COZTRACE_LOAD_ COZTRACE_ADD_("x9", "1", ".Lcoztrace_count%=")
#define COZTRACE_COUNT_GIVEN_ "mov x9, %0\n" COZTRACE_ADD_("x9", "1", ".Lcoztrace_count%=")
#define COZTRACE_GIVE_ COZTRACE_ADDRESS_("%0", ".Lcoztrace_site%=")
#define COZTRACE_SITE_IN_ "r"
#define COZTRACE_NAME_IN_ "S"
#define COZTRACE_NAME_(operand) "%" operand
#define COZTRACE_COUNT_CLOBBERS_ "x9", "x10", "x11", "x16", "x17"
#define COZTRACE_GIVEN_CLOBBERS_ COZTRACE_COUNT_CLOBBERS_, "x12", "x13", "memory"
#define COZTRACE_CLOBBERS_ COZTRACE_GIVEN_CLOBBERS_, "x30"

#endif

#define COZTRACE_EVENT_(load_site) COZTRACE_SLOTS_(load_site, "1", "")

/* Otherwise gcc takes the many lines for much code, and inlines the program differently. */
#if __GNUC__ >= 9
#define COZTRACE_ASM_ __asm__ __volatile__ __inline__
#else
#define COZTRACE_ASM_ __asm__ __volatile__
#endif

/* clang holds assembler text to C89's limit on the length of a string. */
#ifdef __clang__
#define COZTRACE_LONG_(statement) \
	_Pragma("clang diagnostic push") \
	_Pragma("clang diagnostic ignored \"-Woverlength-strings\"") \
	statement; \
	_Pragma("clang diagnostic pop")
#else
#define COZTRACE_LONG_(statement) statement;
#endif

#define COZTRACE_POINT_(name, line) \
	do { \
		COZTRACE_ASM_(COZTRACE_CODE_(COZTRACE_SITE_("0", COZTRACE_NAME_("0"), "%c1") \
					     COZTRACE_COUNT_) \
			      : : COZTRACE_NAME_IN_("" name), "i"(line) : COZTRACE_COUNT_CLOBBERS_); \
	} while (0)

#define COZTRACE_EDGE_(kind, name) \
	do { \
		COZTRACE_LONG_(COZTRACE_ASM_( \
			COZTRACE_CODE_(COZTRACE_SITE_(kind, COZTRACE_NAME_("0"), "0") COZTRACE_COUNT_ \
				       COZTRACE_EVENT_(COZTRACE_LOAD_)) \
			: : COZTRACE_NAME_IN_("" name) : COZTRACE_CLOBBERS_)) \
	} while (0)

#ifdef __cplusplus
typedef unsigned long coztrace_key_1;
#define COZTRACE_KEY_(key) coztrace_key_1(key)
#else
#define COZTRACE_KEY_(key) ((unsigned long)(key))
#endif

#define COZTRACE_KEYED_(kind, name, key) \
	do { \
		COZTRACE_LONG_(COZTRACE_ASM_( \
			COZTRACE_CODE_(COZTRACE_SITE_(kind, COZTRACE_NAME_("0"), "0") COZTRACE_COUNT_ \
				       COZTRACE_SLOTS_(COZTRACE_LOAD_, "2", COZTRACE_PUT_KEY_)) \
			: : COZTRACE_NAME_IN_("" name), COZTRACE_KEY_IN_(COZTRACE_KEY_(key)) \
			: COZTRACE_CLOBBERS_, COZTRACE_KEY_CLOBBERS_)) \
	} while (0)

#define COZTRACE_HINT_(kind, target, first) \
	do { \
		COZTRACE_LONG_(COZTRACE_ASM_( \
			COZTRACE_CODE_(COZTRACE_EVENT_(first COZTRACE_LOAD_) \
				      COZTRACE_SITE_(kind, target, "0")) \
			: : : COZTRACE_CLOBBERS_)) \
	} while (0)

extern __inline__ __attribute__((__gnu_inline__, __always_inline__, __artificial__)) void
coztrace_leave_1(void *const *coztrace_scope_)
{
	void *coztrace_site_ = *coztrace_scope_;
	COZTRACE_LONG_(COZTRACE_ASM_(
		COZTRACE_CODE_(COZTRACE_COUNT_GIVEN_ COZTRACE_EVENT_(""))
		: "+" COZTRACE_SITE_IN_(coztrace_site_) : : COZTRACE_GIVEN_CLOBBERS_))
}

#define COZTRACE_SCOPE(name) \
	void *const COZTRACE_LOCAL_(__LINE__) \
		__attribute__((__cleanup__(coztrace_leave_1), __unused__)) = __extension__({ \
		void *coztrace_site_; \
		COZTRACE_BEGIN(name); \
		COZTRACE_ASM_(COZTRACE_CODE_(COZTRACE_SITE_("2", COZTRACE_NAME_("1"), "0") \
					     COZTRACE_GIVE_) \
			      : "=" COZTRACE_SITE_IN_(coztrace_site_) : COZTRACE_NAME_IN_("" name)); \
		coztrace_site_; \
	})

#define COZTRACE_PROGRESS() COZTRACE_POINT_(__FILE__, __LINE__)
#define COZTRACE_PROGRESS_NAMED(name) COZTRACE_POINT_(name, 0)
#define COZTRACE_BEGIN(name) COZTRACE_EDGE_("1", name)
#define COZTRACE_END(name) COZTRACE_EDGE_("2", name)
#define COZTRACE_BEGIN_KEYED(name, key) COZTRACE_KEYED_("1", name, key)
#define COZTRACE_END_KEYED(name, key) COZTRACE_KEYED_("2", name, key)
#define COZTRACE_PRE_BLOCK() COZTRACE_HINT_("3", ".Lcoztrace_site%=", "")
#define COZTRACE_CATCH_UP() COZTRACE_HINT_("4", "coztrace_gate_1", COZTRACE_PASS_GATE_)
#define COZTRACE_POST_BLOCK(woken_by_peer) \
	do { \
		if (woken_by_peer) \
			COZTRACE_HINT_("5", ".Lcoztrace_site%=", ""); \
		else \
			COZTRACE_HINT_("6", ".Lcoztrace_site%=", ""); \
	} while (0)
/* clang-format on */

#endif
#endif
