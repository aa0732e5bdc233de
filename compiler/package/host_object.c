#include "compiler/package/host_object.h"

#include "compiler/package/member_reader.h"
#include "compiler/support/table.h"
#include "compiler/support/text.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>

// Linkers put the symbols just before the section headers: fetching both at once saves a pass.
#define TAIL_BYTES (2 * MIB)
#define MAX_SYMBOL_BYTES 4096
#define MAX_LISTED_BYTES (16 * MIB) // Of the ranges with their names, which symbols may share.

typedef struct {
  Arena *arena; // Lives only while the object is read.
  const Member *member;
  MemberReader reader;
  Elf64_Ehdr header;
  const Elf64_Shdr *sections;
  const char *tail;
  uint64_t tail_start, tail_end;
} ObjectReading;

static bool damaged(ObjectReading *r) {
  return diag_file_error(r->reader.diag, r->member->path,
                         "this is no whole 64-bit Linux object file; copy the package again, or "
                         "export it on Linux");
}

static bool is_inside(uint64_t offset, uint64_t size, uint64_t limit) {
  return offset <= limit && size <= limit - offset;
}

// Aligned, and followed by a NUL.
static const void *fetch(ObjectReading *r, uint64_t offset, uint64_t size) {
  if (!is_inside(offset, size, r->member->size_bytes) || size > PACKAGE_MAX_CODE_BYTES) {
    damaged(r);
    return NULL;
  }
  if (r->tail && offset >= r->tail_start && offset + size <= r->tail_end)
    return arena_copy(r->arena, r->tail + (offset - r->tail_start), (size_t)size);
  char *data = arena_alloc(r->arena, (size_t)size + 1, 1);
  return member_read(&r->reader, r->member, offset, data, (size_t)size) ? data : NULL;
}

static bool read_sections(ObjectReading *r) {
  const Elf64_Ehdr *header = fetch(r, 0, sizeof *header);
  if (!header)
    return false;
  r->header = *header;
  uint64_t size = (uint64_t)header->e_shnum * sizeof(Elf64_Shdr);
  if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
      header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_shentsize != sizeof(Elf64_Shdr) ||
      header->e_shoff < sizeof *header || !is_inside(header->e_shoff, size, r->member->size_bytes))
    return damaged(r);
  r->tail_start =
      header->e_shoff > TAIL_BYTES + sizeof *header ? header->e_shoff - TAIL_BYTES : sizeof *header;
  r->tail_end = header->e_shoff + size;
  r->tail = fetch(r, r->tail_start, r->tail_end - r->tail_start);
  r->sections = r->tail ? fetch(r, header->e_shoff, size) : NULL;
  return r->sections != NULL;
}

// A stripped library still has its dynamic symbols.
static const Elf64_Shdr *symbol_section(const ObjectReading *r) {
  const Elf64_Shdr *found = NULL;
  for (const Elf64_Shdr *at = r->sections; at < r->sections + r->header.e_shnum; at++)
    if (at->sh_type == SHT_SYMTAB || (at->sh_type == SHT_DYNSYM && !found))
      found = at;
  return found;
}

// False for symbols that do not enclose bytes of the file. An array from C++ has a size and no end.
static bool locate(const ObjectReading *r, const Elf64_Sym *start, const Elf64_Sym *end,
                   ObjectRange *range) {
  if (!start->st_size && (!end || end->st_shndx != start->st_shndx))
    return false;
  const Elf64_Shdr *section = &r->sections[start->st_shndx];
  uint64_t offset = start->st_value - (r->header.e_type == ET_REL ? 0 : section->sh_addr);
  range->offset_bytes = section->sh_offset + offset;
  range->size_bytes = start->st_size ? start->st_size : end->st_value - start->st_value;
  return section->sh_type == SHT_PROGBITS &&
         is_inside(section->sh_offset, section->sh_size, r->member->size_bytes) &&
         is_inside(offset, range->size_bytes, section->sh_size);
}

// "" for a symbol that this file does not define.
static const char *symbol_name(const ObjectReading *r, const Elf64_Sym *symbol, Bytes names) {
  bool defined = symbol->st_shndx != SHN_UNDEF && symbol->st_shndx < r->header.e_shnum &&
                 ELF64_ST_BIND(symbol->st_info) != STB_LOCAL && symbol->st_name < names.size;
  return defined && strnlen(names.data + symbol->st_name, MAX_SYMBOL_BYTES) < MAX_SYMBOL_BYTES
             ? names.data + symbol->st_name
             : "";
}

static bool pair_symbols(ObjectReading *r, Arena *arena, const Elf64_Sym *symbols, size_t count,
                         Bytes names, HostObject *object) {
  Table ends = {.arena = r->arena};
  for (size_t i = 0; i < count; i++) {
    const char *name = symbol_name(r, &symbols[i], names);
    if (ends_with(name, "_end"))
      *table_slot(&ends, (Bytes){name, strlen(name) - strlen("_end")}) = (void *)&symbols[i];
  }
  for (size_t i = 0; i < count; i++) {
    const char *name = symbol_name(r, &symbols[i], names);
    ObjectRange range;
    if (!ends_with(name, "_start") ||
        !locate(r, &symbols[i], table_find(&ends, (Bytes){name, strlen(name) - strlen("_start")}),
                &range))
      continue;
    object->listed_bytes += sizeof range + strlen(name);
    if (object->listed_bytes > MAX_LISTED_BYTES)
      return diag_file_error(r->reader.diag, r->member->path,
                             "its symbols for kernels take more than the limit of %" PRIu64
                             " MiB; split the model",
                             MAX_LISTED_BYTES / MIB);
    range.symbol = arena_copy(arena, name, strlen(name));
    PUSH(arena, &object->ranges, range);
  }
  return true;
}

static bool read_symbols(ObjectReading *r, Arena *arena, HostObject *object) {
  const Elf64_Shdr *table = symbol_section(r);
  if (!table)
    return true;
  if (table->sh_link >= r->header.e_shnum)
    return damaged(r);
  const Elf64_Shdr *strings = &r->sections[table->sh_link];
  const Elf64_Sym *symbols = fetch(r, table->sh_offset, table->sh_size);
  const char *names = symbols ? fetch(r, strings->sh_offset, strings->sh_size) : NULL;
  return names && pair_symbols(r, arena, symbols, table->sh_size / sizeof *symbols,
                               (Bytes){names, strings->sh_size}, object);
}

bool host_object_read(Arena *arena, const Member *member, HostObject *object, Diag *diag) {
  Arena windows = {0};
  ObjectReading r = {.arena = &windows, .member = member, .reader = {.diag = diag}};
  *object = (HostObject){0};
  bool ok = read_sections(&r) && read_symbols(&r, arena, object);
  object->end_bytes = r.tail_end;
  arena_release(&windows);
  return member_reader_close(&r.reader) && ok;
}
