#include "patch/elf_image.h"

#include <elf.h>
#include <unistd.h>

#include "base/text.h"
#include "kernel/remote.h"

#define MOST_SEGMENT_BYTES (UINT64_C(1) << 30)

struct region {
	struct live_range range;
	char permissions[5];
	uint64_t offset;
	const char *file; /* the rest of the line: device, inode and path */
};

struct regions {
	ARRAY_FIELDS(struct region);
	ARRAY(char *) lines;
};

struct headers {
	ARRAY_FIELDS(Elf64_Phdr);
};

static void regions_read(struct regions *regions, pid_t tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", tid);
	AUTO_FCLOSE FILE *maps = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	for (size_t room = 0; maps && getline(&line, &room, maps) > 0;) {
		char *at = xstrdup(line);
		ARRAY_PUSH(&regions->lines, at);
		struct region region = {.range.start = strtoull(at, &at, 16)};
		region.range.end = strtoull(at + 1, &at, 16);
		if (strlen(at) < sizeof " rwxp ")
			continue;
		memcpy(region.permissions, at + 1, 4);
		region.offset = strtoull(at + 5, &at, 16);
		region.file = at;
		ARRAY_PUSH(regions, region);
	}
}

static void regions_deinit(struct regions *regions)
{
	ARRAY_EACH(line, &regions->lines)
		free(*line);
	ARRAY_FREE(&regions->lines);
	ARRAY_FREE(regions);
}

static const struct region *region_at(const struct regions *regions, uint64_t address)
{
	ARRAY_EACH(region, regions)
		if (range_has(region->range, address))
			return region;
	return NULL;
}

static struct error *refuse(const char *reason)
{
	return error_new(ERROR_INPUT, "%s", reason);
}

static bool read_headers(struct headers *headers, pid_t tid, uint64_t base)
{
	Elf64_Ehdr file;
	if (!remote_read(tid, (struct live_addr){base}, &file, sizeof file) ||
	    memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	headers->count = file.e_phnum;
	headers->items = xcalloc(file.e_phnum + 1, sizeof *headers->items);
	return remote_read(tid, (struct live_addr){base + file.e_phoff}, headers->items,
			   headers->count * sizeof *headers->items);
}

static uint64_t page_down(uint64_t address)
{
	return address & -(uint64_t)getpagesize();
}

static uint64_t page_up(uint64_t address)
{
	return align_up(address, (uint64_t)getpagesize());
}

/* Several segments of a small file map its first page; the lowest of them is its base. */
static uint64_t base_of(const struct regions *regions, const struct region *code)
{
	uint64_t base = 0, run_end = 0;
	ARRAY_EACH(region, regions) {
		if (region > code || region->offset != 0 || strcmp(region->file, code->file) != 0)
			continue;
		if (region->range.start != run_end)
			base = region->range.start;
		run_end = region->range.end;
	}
	return base;
}

static struct live_range extent(const struct elf_image *image, const Elf64_Phdr *header)
{
	uint64_t start = image->bias + header->p_vaddr;
	return (struct live_range){start, start + header->p_memsz};
}

/* Empty if another segment shares the page, or if the loader will make it read-only. */
static struct live_range room_after(const struct elf_image *image, const struct headers *headers,
				    const Elf64_Phdr *segment)
{
	uint64_t end = extent(image, segment).end;
	ARRAY_EACH(header, headers) {
		struct live_range other = extent(image, header);
		if (header->p_type == PT_GNU_RELRO)
			other.end = page_down(other.end);
		else if (header->p_type != PT_LOAD || header == segment)
			continue;
		if (other.start < page_up(end) && other.end > page_down(end))
			return (struct live_range){0};
	}
	return (struct live_range){end, page_up(end)};
}

static struct error *copy_segment(struct elf_image *image, pid_t tid, const Elf64_Phdr *header)
{
	if (header->p_filesz > MOST_SEGMENT_BYTES)
		return refuse("its file has a segment of more than 1 GiB");
	uint64_t start = extent(image, header).start;
	struct elf_segment segment = {{start, start + header->p_filesz},
				      xcalloc(1, header->p_filesz + 1),
				      header->p_flags & PF_X};
	ARRAY_PUSH(&image->segments, segment);
	if (!remote_read(tid, (struct live_addr){start}, segment.bytes, header->p_filesz))
		return refuse("a part of its file is not in memory");
	return NULL;
}

/* Anything else would mean that the base is wrong, or that the program has moved its code. */
static bool is_mapped_as_told(const struct elf_image *image, const Elf64_Phdr *header,
			      const struct region *code)
{
	return extent(image, header).start - header->p_offset == code->range.start - code->offset;
}

static struct error *copy_segments(struct elf_image *image, pid_t tid,
				   const struct headers *headers, uint64_t base,
				   const struct region *code)
{
	bool has_code = false;
	ARRAY_EACH(header, headers) {
		if (header->p_type != PT_LOAD)
			continue;
		if (!image->segments.count)
			image->bias = base - page_down(header->p_vaddr);
		TRY(copy_segment(image, tid, header));
		if ((header->p_flags & PF_X) && is_mapped_as_told(image, header, code)) {
			image->spare_code = room_after(image, headers, header);
			has_code = true;
		} else if (header->p_flags & PF_W) {
			image->spare_data = room_after(image, headers, header);
		}
	}
	return has_code ? NULL : refuse("its file is not mapped as its headers say");
}

static bool relocates_code(struct cursor dynamic)
{
	for (uint64_t tag; (tag = cursor_u64(&dynamic)) != DT_NULL;) {
		uint64_t value = cursor_u64(&dynamic);
		if (tag == DT_TEXTREL || (tag == DT_FLAGS && (value & DF_TEXTREL)))
			return true;
	}
	return false;
}

static bool has_go_note(struct cursor notes, size_t size)
{
	static const char type_and_name[] = "\4\0\0\0Go\0"; /* Go's build id */
	return notes.left &&
	       memmem(notes.at, MIN(size, notes.left), type_and_name, sizeof type_and_name);
}

static struct error *check_headers(const struct elf_image *image, const struct headers *headers)
{
	ARRAY_EACH(header, headers) {
		struct cursor bytes = elf_image_cursor(image, extent(image, header).start);
		if (header->p_type == PT_DYNAMIC && relocates_code(bytes))
			return refuse("the loader rewrites the code of its file");
		if (header->p_type == PT_NOTE && has_go_note(bytes, header->p_filesz))
			return refuse(
				"Go's runtime must know every instruction that a thread runs");
	}
	return NULL;
}

static struct error *check_regions(const struct regions *regions, const struct region *code)
{
	if (!code || strcmp(code->permissions, "r-xp") != 0 || !strchr(code->file, '/'))
		return refuse("it is not in the private, read-only code of a file");
	if (starts_with(base_name(code->file), "ld-"))
		return refuse("the dynamic loader uses the spare memory after its own data");
	ARRAY_EACH(region, regions)
		if (starts_with(base_name(region->file), "ld-musl") ||
		    strstr(region->file, "musl/libc.so"))
			return refuse(
				"musl's loader gives the spare memory of each file to malloc");
	return NULL;
}

static bool is_mapped(const struct regions *regions, struct live_range room,
		      const char *permissions)
{
	const struct region *region = region_at(regions, room.start);
	return region && strcmp(region->permissions, permissions) == 0;
}

static struct error *read_file(struct elf_image *image, pid_t tid, uint64_t address,
			       const struct regions *regions, struct headers *headers)
{
	const struct region *code = region_at(regions, address);
	TRY(check_regions(regions, code));
	uint64_t base = base_of(regions, code);
	if (!read_headers(headers, tid, base))
		return refuse("the headers of its file are not in memory");
	TRY(copy_segments(image, tid, headers, base, code));
	if (!elf_image_has_code_at(image, address))
		return refuse("it is not in its file's code");
	if (!is_mapped(regions, image->spare_code, "r-xp"))
		image->spare_code = (struct live_range){0};
	if (!is_mapped(regions, image->spare_data, "rw-p"))
		image->spare_data = (struct live_range){0};
	return check_headers(image, headers);
}

struct error *elf_image_read(struct elf_image *image, pid_t tid, struct live_addr address)
{
	struct regions regions = {0};
	struct headers headers = {0};
	*image = (struct elf_image){0};
	regions_read(&regions, tid);
	struct error *error = read_file(image, tid, address.value, &regions, &headers);
	regions_deinit(&regions);
	ARRAY_FREE(&headers);
	return error;
}

void elf_image_deinit(struct elf_image *image)
{
	ARRAY_EACH(segment, &image->segments)
		free(segment->bytes);
	ARRAY_FREE(&image->segments);
}

const struct elf_segment *elf_image_segment_at(const struct elf_image *image, uint64_t address)
{
	ARRAY_EACH(segment, &image->segments)
		if (range_has(segment->range, address))
			return segment;
	return NULL;
}

struct cursor elf_image_cursor(const struct elf_image *image, uint64_t address)
{
	const struct elf_segment *segment = elf_image_segment_at(image, address);
	return segment ? cursor_over(segment->bytes + (address - segment->range.start),
				     segment->range.end - address)
		       : cursor_over(NULL, 0);
}

bool elf_image_has_code_at(const struct elf_image *image, uint64_t address)
{
	const struct elf_segment *segment = elf_image_segment_at(image, address);
	return segment && segment->executable;
}
