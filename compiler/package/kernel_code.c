#include "compiler/package/kernel_code.h"

#include "compiler/package/package.h"
#include "compiler/support/text.h"

#include <gelf.h>
#include <inttypes.h>
#include <lz4.h>
#include <string.h>
#include <zstd.h>

#define FATBIN_MAGIC 0xBA55ED50U
enum { IMAGE_PTX = 1, IMAGE_CUBIN = 2 };
enum { IMAGE_LZ4 = 0x2000, IMAGE_ZSTD = 0x8000 };

typedef struct {
  uint32_t magic;
  uint16_t version, header_bytes;
  uint64_t body_bytes;
} FatbinHeader;

typedef struct {
  uint16_t kind, version;
  uint32_t header_bytes;
  uint64_t body_bytes;
  uint32_t packed_bytes, options_offset, code_version, architecture, name_offset, name_bytes;
  uint64_t flags, reserved, unpacked_bytes;
} ImageHeader;

typedef struct {
  Arena *arena;
  const char *name;
  uint64_t budget_bytes;
  KernelCode *code;
  Diag *diag;
} Recovery;

static bool damaged(Recovery *r, const char *cause) {
  return diag_file_error(r->diag, r->name, "%s; copy or export the package again", cause);
}

static char *allocate(Recovery *r, uint64_t bytes) {
  if (bytes > PACKAGE_MAX_CODE_BYTES || bytes > r->budget_bytes) {
    diag_file_error(r->diag, r->name,
                    "the kernels unpack to more than the limit of %" PRIu64 " MiB each or %" PRIu64
                    " MiB in all; split the model",
                    PACKAGE_MAX_CODE_BYTES / MIB, PACKAGE_MAX_HELD_BYTES / MIB);
    return NULL;
  }
  r->budget_bytes -= bytes;
  return arena_alloc(r->arena, (size_t)bytes + 1, 1);
}

// A cubin has a NUL for each newline, and a fatbin pads with them.
static void set_ptx(Recovery *r, char *text, size_t size) {
  while (size > 0 && !text[size - 1])
    size--;
  for (size_t i = 0; i < size; i++)
    text[i] = (char)(text[i] ? text[i] : '\n');
  *r->code = (KernelCode){.ptx = {arena_format(r->arena, "%s (its PTX)", r->name), {text, size}}};
}

// Empty where the cubin has no such section.
static Bytes cubin_section(Elf *elf, Bytes cubin, const char *name) {
  size_t names;
  if (elf_getshdrstrndx(elf, &names) != 0)
    return (Bytes){0};
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
    GElf_Shdr header;
    const char *found =
        gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
    if (found && equal(found, name) && header.sh_offset <= cubin.size &&
        header.sh_size <= cubin.size - header.sh_offset)
      return (Bytes){cubin.data + header.sh_offset, header.sh_size};
  }
  return (Bytes){0};
}

// .nv.compat: records of a format byte, an attribute byte, and a value or the size of what follows.
static bool compat_is_specific(Bytes compat) {
  enum { FORMAT_SIZED = 4, ATTRIBUTE_SPECIFIC = 9 };
  const unsigned char *data = (const unsigned char *)compat.data;
  for (size_t at = 0; at + 4 <= compat.size; at += 4) {
    size_t value = data[at + 2] | (size_t)data[at + 3] << 8;
    if (data[at + 1] == ATTRIBUTE_SPECIFIC)
      return value != 0;
    if (data[at] == FORMAT_SIZED)
      at += value;
  }
  return false;
}

static bool read_cubin(Recovery *r, Elf *elf, Bytes cubin) {
  GElf_Ehdr header;
  size_t section_count = 0;
  if (!elf || !gelf_getehdr(elf, &header) || elf_getshdrnum(elf, &section_count) != 0 ||
      section_count == 0)
    return damaged(r, "this cubin is damaged or cut short");
  if (header.e_machine != EM_CUDA)
    return diag_file_error(r->diag, r->name, "this is not NVIDIA GPU code; export for CUDA");
  Bytes ptx = cubin_section(elf, cubin, ".nv_debug_ptx_txt");
  if (ptx.size > 0) {
    char *text = allocate(r, ptx.size);
    if (text)
      set_ptx(r, memcpy(text, ptx.data, ptx.size), ptx.size);
    return text != NULL;
  }
  bool old_flags = header.e_ident[EI_ABIVERSION] < 8; // Version 8 moved the fields.
  *r->code = (KernelCode){
      .cubin = cubin,
      .cubin_architecture = (int)(header.e_flags >> (old_flags ? 0 : 8) & 0xFF),
      .cubin_specific = (header.e_flags & (old_flags ? 0x800 : 0x8)) != 0 ||
                        compat_is_specific(cubin_section(elf, cubin, ".nv.compat")),
  };
  return true;
}

// libelf takes memory that it may write to.
static bool recover_cubin(Recovery *r, char *cubin, size_t size) {
  elf_version(EV_CURRENT);
  Elf *elf = elf_memory(cubin, size);
  bool ok = read_cubin(r, elf, (Bytes){cubin, size});
  elf_end(elf);
  return ok;
}

static bool recover_image(Recovery *r, const ImageHeader *image, const char *body) {
  bool packed = (image->flags & (IMAGE_LZ4 | IMAGE_ZSTD)) != 0;
  if (packed ? image->packed_bytes > image->body_bytes : image->packed_bytes != 0)
    return damaged(r, "this fatbin is damaged, or is compressed with neither zstd nor LZ4");
  size_t size = packed ? image->unpacked_bytes : image->body_bytes;
  char *data = allocate(r, size);
  if (!data)
    return false;
  if (!packed)
    memcpy(data, body, size);
  else if (image->flags & IMAGE_ZSTD
               ? ZSTD_decompress(data, size, body, image->packed_bytes) != size
               : LZ4_decompress_safe(body, data, (int)image->packed_bytes, (int)size) != (int)size)
    return damaged(r, "the compressed code in this fatbin is damaged");
  if (image->kind == IMAGE_CUBIN)
    return recover_cubin(r, data, size);
  set_ptx(r, data, size);
  return true;
}

// PTX comes before a cubin, and the oldest architecture, as the most portable, before later ones.
static bool is_better(const ImageHeader *image, const ImageHeader *best) {
  if (image->kind != IMAGE_PTX && image->kind != IMAGE_CUBIN)
    return false;
  if (image->kind != best->kind)
    return best->kind != IMAGE_PTX;
  return image->architecture < best->architecture;
}

// fatbin: FatbinHeader (ImageHeader body)*
static bool recover_fatbin(Recovery *r, const FatbinHeader *header, Bytes fatbin) {
  if (header->header_bytes > fatbin.size || header->body_bytes > fatbin.size - header->header_bytes)
    return damaged(r, "this fatbin is cut short");
  ImageHeader best = {0};
  const char *best_body = NULL, *at = fatbin.data + header->header_bytes;
  for (size_t left = header->body_bytes; left > 0;) {
    ImageHeader image = {0};
    memcpy(&image, at, left < sizeof image ? left : sizeof image);
    if (image.header_bytes < sizeof image || image.header_bytes > left ||
        image.body_bytes > left - image.header_bytes)
      return damaged(r, "an image in this fatbin is damaged or cut short");
    if (is_better(&image, &best)) {
      best = image;
      best_body = at + image.header_bytes;
    }
    at += image.header_bytes + image.body_bytes;
    left -= image.header_bytes + image.body_bytes;
  }
  return best_body ? recover_image(r, &best, best_body)
                   : damaged(r, "this fatbin holds neither PTX nor a cubin");
}

static bool recover(Recovery *r, Bytes binary) {
  FatbinHeader header = {0};
  if (binary.size >= sizeof header)
    memcpy(&header, binary.data, sizeof header);
  if (header.magic == FATBIN_MAGIC)
    return recover_fatbin(r, &header, binary);
  if (memcmp(&header, ELFMAG, SELFMAG) != 0)
    return damaged(r, "this is neither a cubin nor a fatbin");
  return recover_image(r, &(ImageHeader){.kind = IMAGE_CUBIN, .body_bytes = binary.size},
                       binary.data);
}

bool kernel_code_recover(Arena *arena, const char *name, Bytes binary, uint64_t *budget_bytes,
                         KernelCode *code, Diag *diag) {
  Recovery r = {arena, name, *budget_bytes, code, diag};
  bool ok = recover(&r, binary);
  *budget_bytes = r.budget_bytes;
  return ok;
}
