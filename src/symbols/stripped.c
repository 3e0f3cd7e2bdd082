#include "symbols/stripped.h"

#include <elfutils/libdw.h>
#include <lzma.h>

enum {
	MOST_UNPACKED_BYTES = 256 << 20
};

void image_init_embedded(struct elf_file *embedded, const struct elf_file *image)
{
	struct cursor packed = image_section_bytes(image, ".gnu_debugdata");
	lzma_ret result = LZMA_BUF_ERROR;
	for (size_t room = 8 * packed.left;
	     room > 0 && room <= MOST_UNPACKED_BYTES && result == LZMA_BUF_ERROR; room *= 4) {
		AUTO_FREE uint8_t *bytes = xcalloc(room, 1);
		size_t read = 0, size = 0;
		result = lzma_stream_buffer_decode(&(uint64_t){MOST_UNPACKED_BYTES}, 0, NULL,
						   packed.at, &read, packed.left, bytes, &size,
						   room);
		if (result == LZMA_OK)
			image_init_from_bytes(embedded, TAKE(bytes), size);
	}
}

/* Compilers write both bounds as four bytes, the start relative to its own place. */
void frames_list_functions(const struct elf_file *image, struct spans *functions)
{
	GElf_Shdr header;
	Elf_Scn *section = image_section(image, ".eh_frame", &header);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
	Dwarf_CFI_Entry entry;
	for (Dwarf_Off at = 0; data && data->d_buf &&
			       dwarf_next_cfi(image->bytes, data, true, at, &at, &entry) == 0;) {
		if (dwarf_cfi_cie_p(&entry))
			continue;
		struct cursor bounds =
			cursor_over(entry.fde.start, (size_t)(entry.fde.end - entry.fde.start));
		uint64_t start = header.sh_addr + (uint64_t)(bounds.at - (uint8_t *)data->d_buf);
		start += (uint64_t)(int32_t)cursor_u32(&bounds);
		uint32_t size = cursor_u32(&bounds);
		if (size > 0 && image_is_code(image, FILE_ADDR(start)))
			ARRAY_PUSH(functions, (struct span){start, start + size});
	}
	ARRAY_SORT(functions, by_leading_address);
}

struct file_addr frames_function_start(const struct spans *functions, struct file_addr address)
{
	const struct span *span = LAST_UP_TO(functions, address.value);
	return FILE_ADDR(span && span_has(*span, address.value) ? span->start : 0);
}
