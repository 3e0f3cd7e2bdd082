#include "arch/arch.h"

#include "arch/x86_64/decode.h"

struct decoded {
	const ZydisDecodedInstruction *instruction;
	const ZydisDecodedOperand *operands;
};

static uint8_t dwarf_number(const ZydisDecodedOperand *operand)
{
	static const uint8_t by_encoding[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return ARCH_REG_NONE;
	ZydisRegister whole =
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return ARCH_REG_NONE;
	return by_encoding[whole - ZYDIS_REGISTER_RAX];
}

static enum flow_kind kind_of(const ZydisDecodedInstruction *instruction)
{
	if (instruction->mnemonic == ZYDIS_MNEMONIC_NOP)
		return FLOW_PADDING;
	if (instruction->mnemonic == ZYDIS_MNEMONIC_UD2 ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_INT3 ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_HLT)
		return FLOW_END;
	switch (instruction->meta.category) {
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_COND_BR:
		return FLOW_BRANCH;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return FLOW_JUMP;
	case ZYDIS_CATEGORY_RET:
		return FLOW_END;
	default:
		return FLOW_ONWARD;
	}
}

static uint64_t fixed_address(const struct decoded *decoded, size_t operand, struct file_addr at)
{
	ZyanU64 address;
	ZyanStatus status = ZydisCalcAbsoluteAddress(
		decoded->instruction, &decoded->operands[operand], at.value, &address);
	return ZYAN_SUCCESS(status) ? address : 0;
}

static void note_destination(const struct decoded *decoded, struct effect *effect)
{
	if (decoded->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		effect->target.value = fixed_address(decoded, 0, effect->address);
	else if (decoded->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY)
		effect->slot.value = fixed_address(decoded, 0, effect->address);
}

static void note_value(const struct decoded *decoded, struct effect *effect)
{
	ZydisMnemonic mnemonic = decoded->instruction->mnemonic;
	const ZydisDecodedOperand *source = &decoded->operands[1];
	bool is_immediate = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
		effect->stack_growth = sizeof(uint64_t);
	} else if (mnemonic == ZYDIS_MNEMONIC_LEA) {
		effect->constant = fixed_address(decoded, 1, effect->address);
		effect->sets_constant = effect->constant != 0;
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV) {
		effect->copied_reg = dwarf_number(source);
		effect->sets_constant = is_immediate;
		effect->constant = is_immediate ? source->imm.value.u : 0;
	} else if (is_immediate && dwarf_number(&decoded->operands[0]) == ARCH_REG_SP) {
		/* Compilers add -128, which has a shorter encoding than subtracting 128. */
		if (mnemonic == ZYDIS_MNEMONIC_SUB)
			effect->stack_growth = (int32_t)source->imm.value.s;
		else if (mnemonic == ZYDIS_MNEMONIC_ADD && source->imm.value.s < 0)
			effect->stack_growth = (int32_t)-source->imm.value.s;
	}
}

static uint32_t written_regs(const struct decoded *decoded)
{
	uint32_t regs = 0;
	for (size_t i = 0; i < decoded->instruction->operand_count; i++) {
		uint8_t reg = dwarf_number(&decoded->operands[i]);
		if (reg != ARCH_REG_NONE &&
		    (decoded->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			regs |= 1U << reg;
	}
	return regs;
}

bool arch_decodes(void)
{
	return true;
}

bool arch_effect(const struct segments *code, struct file_addr address, struct effect *effect)
{
	struct instruction instruction;
	if (!instruction_decode(code, address.value, &instruction))
		return false;
	struct operands operands = instruction_operands(&instruction);
	struct decoded decoded = {&instruction.is, operands.at};
	*effect = (struct effect){.address = address,
				  .length = instruction.is.length,
				  .kind = kind_of(&instruction.is),
				  .written_regs = written_regs(&decoded),
				  .is_system_call =
					  decoded.instruction->mnemonic == ZYDIS_MNEMONIC_SYSCALL,
				  .copied_reg = ARCH_REG_NONE};
	if (effect->kind == FLOW_CALL || effect->kind == FLOW_BRANCH || effect->kind == FLOW_JUMP)
		note_destination(&decoded, effect);
	else if (effect->kind == FLOW_ONWARD)
		note_value(&decoded, effect);
	return true;
}
