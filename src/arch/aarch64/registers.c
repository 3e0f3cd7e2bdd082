#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "arch/aarch64/decode.h"
#include "base/memory.h"

enum {
	NUMBER_REG = 8,
	STEP_FLAG = 1 << 21, /* PSTATE.SS */
};

/* perf numbers x0 to x30 as they are, and then SP and PC. */
uint64_t arch_stack_register_mask(void)
{
	return ((UINT64_C(1) << 18) - 1) | UINT64_C(0xf) << 29;
}

uint64_t arch_call_register_mask(void)
{
	return UINT64_C(1) << NUMBER_REG;
}

uint64_t arch_argument_register_mask(void)
{
	return 1;
}

void arch_read_stack_registers(struct cursor *cursor, struct stack_copy *stack)
{
	for (size_t i = 0; i < ARCH_REG_COUNT; i++)
		stack->regs[i] = cursor_u64(cursor);
	stack->known_regs = (1U << ARCH_REG_COUNT) - 1;
}

/* No register shows a call for certain. This one has the number of one that can send packets. */
bool arch_register_means_in_call(uint64_t value)
{
	return (value >= SYS_read && value <= SYS_writev) || value == SYS_sendfile ||
	       value == SYS_splice || (value >= SYS_connect && value <= SYS_recvmsg) ||
	       value == SYS_sendmmsg || value == SYS_close || value == SYS_io_uring_enter;
}

/* False for a 32-bit program, whose registers are fewer. */
static bool get_registers(pid_t tid, struct user_regs_struct *regs)
{
	struct iovec room = {regs, sizeof *regs};
	return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &room) == 0 &&
	       room.iov_len == sizeof *regs;
}

static bool set_registers(pid_t tid, struct user_regs_struct *regs)
{
	return ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &(struct iovec){regs, sizeof *regs}) == 0;
}

static bool set_number(pid_t tid, int number)
{
	return ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL,
		      &(struct iovec){&number, sizeof number}) == 0;
}

static bool is_svc(pid_t tid, uint64_t address)
{
	uint64_t words = (uint64_t)ptrace(PTRACE_PEEKTEXT, tid, address & ~UINT64_C(7), NULL);
	return (uint32_t)(words >> (address & A64_LENGTH) * 8) == A64_SVC;
}

/* The result has replaced it in x0. The kernel's copy shows only here, while it knows of a call. */
static bool read_first_argument(pid_t tid, struct call_state *call)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/syscall", tid, tid);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	// NOLINTNEXTLINE(cert-err34-c): the kernel wrote the number
	return file && fscanf(file, "%*d %" SCNx64, &call->arguments[0]) == 1;
}

/* At the stop for a signal, only the code around PC shows a call. */
static void recall(pid_t tid, int number, struct call_state *call)
{
	if (is_svc(tid, call->ip.value)) {
		call->number = number;
		call->ip.value += A64_LENGTH;
		call->result = ARCH_CALL_REWOUND;
	} else if (is_svc(tid, call->ip.value - A64_LENGTH) && !arch_step_is_pending(tid) &&
		   set_number(tid, number)) {
		call->number = read_first_argument(tid, call) ? number : -1;
		set_number(tid, -1);
	}
}

bool arch_get_call(pid_t tid, struct call_state *call)
{
	struct user_regs_struct regs;
	int number;
	*call = (struct call_state){.number = -1};
	if (ptrace(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL,
		   &(struct iovec){&number, sizeof number}) != 0)
		return false;
	if (!get_registers(tid, &regs))
		return true;
	memcpy(call->arguments, regs.regs, sizeof call->arguments);
	call->result = (int64_t)regs.regs[0];
	call->ip.value = regs.pc;
	call->sp.value = regs.sp;
	if (number < 0)
		recall(tid, (int)regs.regs[NUMBER_REG], call);
	else if (read_first_argument(tid, call))
		call->number = number;
	return true;
}

/* The kernel has already looked at the result, so the call is made again by stepping back. */
bool arch_set_call_result(pid_t tid, const struct call_state *call, int64_t result)
{
	struct user_regs_struct regs;
	bool again = result == -ERESTARTNOHAND;
	if (!get_registers(tid, &regs))
		return false;
	regs.regs[0] = again ? call->arguments[0] : (uint64_t)result;
	regs.pc = call->ip.value - (again ? A64_LENGTH : 0);
	return set_registers(tid, &regs);
}

bool arch_set_call_number(pid_t tid, long number)
{
	struct user_regs_struct regs;
	if (!get_registers(tid, &regs))
		return false;
	regs.regs[NUMBER_REG] = (uint64_t)number;
	return set_registers(tid, &regs) && set_number(tid, (int)number);
}

/* After brk, PC is still at it. */
bool arch_repeat_trap(pid_t tid, bool is_call)
{
	struct user_regs_struct regs;
	if (!get_registers(tid, &regs))
		return false;
	regs.pc -= is_call ? A64_LENGTH : 0;
	return set_registers(tid, &regs);
}

/*
 * Writing the registers, even unchanged, sets the flag exactly if the kernel means to step. It
 * would also make a step that is complete go on over the next instruction, which must not be svc.
 */
bool arch_step_is_pending(pid_t tid)
{
	struct user_regs_struct regs;
	return get_registers(tid, &regs) && !is_svc(tid, regs.pc) && set_registers(tid, &regs) &&
	       get_registers(tid, &regs) && regs.pstate & STEP_FLAG;
}
