/* One x86-64 instruction of an image, decoded by Zydis. For the arch_ files alone. */
#pragma once

#include <Zydis/Zydis.h>

#include "patch/elf_image.h"

struct instruction {
	ZydisDecodedInstruction is;
	uint64_t address, end;
	const uint8_t *bytes;
};

static inline bool instruction_decode(const struct elf_image *image, uint64_t address,
				      struct instruction *instruction)
{
	ZydisDecoder decoder;
	struct cursor code = elf_image_cursor(image, address);
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!code.left || !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.at,
								      code.left, &instruction->is)))
		return false;
	instruction->address = address;
	instruction->end = address + instruction->is.length;
	instruction->bytes = code.at;
	return true;
}

static inline bool instruction_branches_directly(const struct instruction *instruction)
{
	return instruction->is.raw.imm[0].is_relative;
}

static inline bool instruction_has_relative_operand(const struct instruction *instruction)
{
	return (instruction->is.attributes & ZYDIS_ATTRIB_IS_RELATIVE) &&
	       !instruction_branches_directly(instruction);
}

/* Where it branches to, or what its operand that is relative to rip addresses; otherwise 0. */
static inline uint64_t instruction_target(const struct instruction *instruction)
{
	if (instruction_branches_directly(instruction))
		return instruction->end + instruction->is.raw.imm[0].value.u;
	return instruction_has_relative_operand(instruction)
		       ? instruction->end + (uint64_t)instruction->is.raw.disp.value
		       : 0;
}
