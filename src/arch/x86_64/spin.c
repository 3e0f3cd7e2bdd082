/*
 * A busy wait is a short loop that changes nothing. Without `pause`, no register may carry
 * state from turn to turn, so that only another thread's store can end it.
 */
#include "arch/arch.h"

#include <sys/syscall.h>

#include "arch/x86_64/decode.h"

enum {
	LONGEST_LOOP = 24, /* instructions */
	MOST_STEPS = 96,   /* over all paths */
};

/* A path of instructions, by its last one. Registers are bits. */
struct path {
	uint64_t next;
	unsigned length;
	const struct path *before;
	/* These are of the last instruction. */
	struct span code;
	uint64_t not_taken; /* the other way of a branch, or 0 */
	uint32_t read, written;
	/* These are of the whole path. */
	bool pauses, branches, loads, exchanges, compares_and_swaps, stores_on_stack;
};

static bool has_bytes_at(const struct segments *code, uint64_t address, const uint8_t *bytes,
			 size_t size)
{
	struct cursor there = segments_at(code, address);
	return there.left >= size && memcmp(there.at, bytes, size) == 0;
}

/* A sample shows the instruction after a slow one, and after a system call. */
static bool is_at_pause_or_yield(const struct segments *code, uint64_t address)
{
	static const uint8_t pause[] = {0xf3, 0x90};
	static const uint8_t yield[] = {0xb8, SYS_sched_yield, 0, 0, 0, 0x0f, 0x05};
	return has_bytes_at(code, address - sizeof pause, pause, sizeof pause) ||
	       has_bytes_at(code, address - sizeof yield, yield, sizeof yield) ||
	       has_bytes_at(code, address - sizeof yield + 2, yield, sizeof yield);
}

static uint32_t bit_of(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	bool is_general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
	bool is_vector = whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM15;
	return is_general  ? 1U << (whole - ZYDIS_REGISTER_RAX)
	       : is_vector ? 0x10000U << (whole - ZYDIS_REGISTER_ZMM0)
			   : 0;
}

static bool is_simple(const ZydisDecodedInstruction *is)
{
	switch (is->meta.category) {
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_BITBYTE:
	case ZYDIS_CATEGORY_CMOV:
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_CONVERT:
	case ZYDIS_CATEGORY_DATAXFER:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_SEMAPHORE:
	case ZYDIS_CATEGORY_SETCC:
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_UNCOND_BR:
		return true;
	default:
		return is->mnemonic == ZYDIS_MNEMONIC_PAUSE || is->mnemonic == ZYDIS_MNEMONIC_LEA ||
		       is->mnemonic == ZYDIS_MNEMONIC_LFENCE ||
		       is->mnemonic == ZYDIS_MNEMONIC_MFENCE;
	}
}

/* False for a store that is neither an attempt on a lock nor to a local variable. */
static bool add_access(struct path *path, ZydisMnemonic mnemonic, const ZydisDecodedOperand *memory)
{
	bool on_stack =
		memory->mem.base == ZYDIS_REGISTER_RSP || memory->mem.base == ZYDIS_REGISTER_RBP;
	if (!(memory->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
		path->loads |= memory->actions != 0;
	else if (mnemonic == ZYDIS_MNEMONIC_XCHG || mnemonic == ZYDIS_MNEMONIC_BTS)
		path->exchanges = true;
	else if (mnemonic == ZYDIS_MNEMONIC_CMPXCHG)
		path->compares_and_swaps = true;
	else if (on_stack)
		path->stores_on_stack = true;
	else
		return false;
	return true;
}

/* False if no busy wait has this instruction. */
static bool add_instruction(struct path *path, const struct instruction *instruction)
{
	const ZydisDecodedInstruction *is = &instruction->is;
	path->length++;
	path->read = path->written = 0;
	path->code = (struct span){instruction->address, instruction->end};
	if (is->mnemonic == ZYDIS_MNEMONIC_NOP)
		return true;
	struct operands operands = instruction_operands(instruction);
	for (const ZydisDecodedOperand *at = operands.at; at < operands.at + is->operand_count;
	     at++) {
		if (at->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			path->read |= bit_of(at->mem.base) | bit_of(at->mem.index);
			if (!add_access(path, is->mnemonic, at))
				return false;
		} else if (at->type == ZYDIS_OPERAND_TYPE_REGISTER) {
			path->read |= at->actions & (ZYDIS_OPERAND_ACTION_MASK_READ |
						     ZYDIS_OPERAND_ACTION_CONDWRITE)
					      ? bit_of(at->reg.value)
					      : 0;
			path->written |= at->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE
						 ? bit_of(at->reg.value)
						 : 0;
		}
	}
	bool clears = is->mnemonic == ZYDIS_MNEMONIC_XOR && is->raw.modrm.mod == 3 &&
		      operands.at[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		      operands.at[0].reg.value == operands.at[1].reg.value;
	if (clears)
		path->read = 0;
	path->pauses |= is->mnemonic == ZYDIS_MNEMONIC_PAUSE;
	path->branches |= is->meta.category == ZYDIS_CATEGORY_COND_BR;
	return is_simple(is);
}

/* Follows the registers that a later instruction needs back to the start of the path. */
static uint32_t needed_before(const struct path *path, uint32_t needed)
{
	for (; path; path = path->before)
		if (needed & path->written)
			needed = (needed & ~path->written) | path->read;
	return needed;
}

/* Whether a register that the loop changes still depends on such a one from two turns ago. */
static bool carries_state(const struct path *loop)
{
	uint32_t changed = 0;
	for (const struct path *step = loop; step; step = step->before)
		changed |= step->written;
	return needed_before(loop, needed_before(loop, changed)) & changed;
}

/* A loop with one way round. Among several ways, some change nothing but are never taken. */
static bool is_plain(const struct path *loop)
{
	struct span whole = loop->code;
	uint64_t bytes = 0;
	for (const struct path *step = loop; step->length > 0; step = step->before) {
		whole = (struct span){MIN(whole.start, step->code.start),
				      MAX(whole.end, step->code.end)};
		bytes += step->code.end - step->code.start;
	}
	for (const struct path *step = loop; step; step = step->before)
		if (span_has(whole, step->not_taken))
			return false;
	return bytes == whole.end - whole.start;
}

/* A compare-and-swap of a value that was just loaded is an update, and so is work. */
static bool is_wait(const struct path *loop)
{
	bool polls = loop->compares_and_swaps ? !loop->loads : loop->loads || loop->exchanges;
	return loop->pauses || (polls && loop->branches && !loop->stores_on_stack &&
				is_plain(loop) && !carries_state(loop));
}

/* The shortest loop decides, so a lock's slow path does not speak for the work around it. */
static bool is_in_waiting_loop(const struct segments *code, uint64_t address)
{
	struct path paths[MOST_STEPS] = {{.next = address}};
	size_t count = 1;
	for (size_t i = 0; i < count && count + 2 <= MOST_STEPS; i++) {
		struct instruction instruction;
		struct path path = paths[i];
		if (path.length > 0 && path.next == address)
			return is_wait(&path);
		if (path.length == LONGEST_LOOP ||
		    !instruction_decode(code, path.next, &instruction) ||
		    !add_instruction(&path, &instruction))
			continue;
		path.before = &paths[i];
		uint64_t target = instruction_branches_directly(&instruction)
					  ? instruction_target(&instruction)
					  : 0;
		uint64_t onward = instruction.is.meta.category == ZYDIS_CATEGORY_UNCOND_BR
					  ? 0
					  : instruction.end;
		uint64_t ways[] = {target, onward};
		for (size_t way = 0; way < COUNT_OF(ways); way++) {
			path.next = ways[way];
			path.not_taken = ways[!way];
			if (path.next)
				paths[count++] = path;
		}
	}
	return false;
}

bool arch_is_spin(const struct segments *code, struct file_addr address)
{
	return is_at_pause_or_yield(code, address.value) || is_in_waiting_loop(code, address.value);
}
