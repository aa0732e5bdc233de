// Reads a fatbin, a cubin or PTX as the driver would for the configured GPU, and lists its kernels.
// The formats are those that the CUDA 12 and 13 tools write.
#include "tests/fake_driver/fake.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#define FATBIN_MAGIC 0xBA55ED50U
enum { MEMBER_PTX = 1, MEMBER_CUBIN = 2 };
enum { IS_LZ4 = 0x2000, IS_ZSTD = 0x8000, IS_SPECIFIC = 0x100000, IS_FAMILY = 0x200000 };
enum { INFO_SIZED = 4, INFO_MAX_THREADS = 0x05, INFO_REQUIRED_THREADS = 0x10, INFO_PARAM = 0x17 };

typedef struct {
  uint32_t magic;
  uint16_t version, header_bytes;
  uint64_t bytes;
} Fatbin;

typedef struct {
  uint16_t kind, version;
  uint32_t header_bytes;
  uint64_t bytes;
  uint32_t compressed_bytes, options_offset, code_version, architecture, name_offset, name_bytes;
  uint64_t flags, reserved, plain_bytes;
} Member;

typedef struct {
  int architecture;
  uint64_t flags;
} Target;

// A cubin runs on later GPUs of its generation, and PTX on all later GPUs, unless marked as in
// sm_90a (that GPU alone) or sm_100f (that generation). A Tegra shares no cubin with another GPU.
static bool runs_here(Target target, bool is_ptx) {
  const int gpu = fake.config.architecture;
  const bool is_tegra = architecture_is_tegra(gpu) || architecture_is_tegra(target.architecture);
  if (target.flags & IS_SPECIFIC || (is_tegra && !is_ptx))
    return target.architecture == gpu;
  return target.architecture <= gpu &&
         (target.architecture / 10 == gpu / 10 || (is_ptx && !(target.flags & IS_FAMILY)));
}

static Kernel *add_kernel(Image *image, const char *name, size_t length) {
  image->kernels = must_grow(image->kernels, image->kernel_count, sizeof(Kernel));
  Kernel *kernel = &image->kernels[image->kernel_count++];
  *kernel = (Kernel){.name = memcpy(must_alloc(length + 1), name, length)};
  return kernel;
}

void image_free(Image *image) {
  for (size_t i = 0; i < image->kernel_count; i++)
    free(image->kernels[i].name);
  free(image->kernels);
}

// ---- Cubins ----

// Each attribute is a format byte, a kind byte and 16 bits: its value, or the size of one to
// follow.
static void read_attributes(const unsigned char *at, const unsigned char *end, Kernel *kernel) {
  while (at < end) {
    const size_t bytes = at[0] == INFO_SIZED ? at[2] | (size_t)at[3] << 8 : 0;
    uint32_t words[3] = {0};
    memcpy(words, at + 4, bytes == sizeof words ? bytes : 0);
    const size_t ordinal = words[1] & 0xffff;
    if (at[1] == INFO_PARAM && ordinal < FAKE_MAX_ARGS) {
      kernel->param_bytes[ordinal] = (uint16_t)(words[2] >> 18);
      kernel->param_is_pointer[ordinal] = words[2] >> 8 & 0xf; // The space it points into.
      kernel->param_count++;
    } else if (at[1] == INFO_MAX_THREADS) {
      kernel->max_threads = words[0] * words[1] * words[2];
    } else if (at[1] == INFO_REQUIRED_THREADS) {
      kernel->required_threads = words[0] * words[1] * words[2];
    }
    at += 4 + bytes;
  }
}

static const char *after_prefix(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static Elf64_Shdr section_at(const unsigned char *cubin, const Elf64_Ehdr *header, size_t index) {
  Elf64_Shdr section;
  memcpy(&section, cubin + header->e_shoff + index * sizeof section, sizeof section);
  return section;
}

static void set_static_shared(Image *image, const char *name, uint64_t bytes) {
  const uint64_t reserved = image->architecture >= 90 ? 1024 : 0; // The system's, counted in there.
  for (size_t i = 0; i < image->kernel_count; i++)
    if (strcmp(image->kernels[i].name, name) == 0 && bytes > reserved)
      image->kernels[i].static_shared_bytes = (unsigned)(bytes - reserved);
}

static CuResult read_cubin(const unsigned char *cubin, Image *image) {
  Elf64_Ehdr header;
  memcpy(&header, cubin, sizeof header);
  if (memcmp(cubin, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_CUDA)
    return FAULT(CU_INVALID_IMAGE, "the image is no cubin");
  image->architecture = (int)(header.e_flags >> (header.e_ident[EI_ABIVERSION] < 8 ? 0 : 8) & 0xff);
  if (!runs_here((Target){image->architecture, 0}, false))
    return CU_NO_BINARY_FOR_GPU;
  const char *names = (const char *)cubin + section_at(cubin, &header, header.e_shstrndx).sh_offset;
  for (size_t i = 0; i < header.e_shnum; i++) {
    const Elf64_Shdr section = section_at(cubin, &header, i);
    const unsigned char *data = cubin + section.sh_offset;
    const char *name;
    if ((name = after_prefix(names + section.sh_name, ".nv.info.")))
      read_attributes(data, data + section.sh_size, add_kernel(image, name, strlen(name)));
    else if ((name = after_prefix(names + section.sh_name, ".nv.shared.")))
      set_static_shared(image, name, section.sh_size);
  }
  return CU_OK;
}

// ---- PTX ----

static void blank_comments(char *text) {
  for (char *at = text; (at = strstr(at, "//"));)
    memset(at, ' ', strcspn(at, "\n"));
}

static const char *find_before(const char *from, const char *end, const char *word) {
  return memmem(from, (size_t)(end - from), word, strlen(word));
}

// .param .u64 .ptr .global .align 1 name   or   .param .align 8 .b8 name[24]
static void read_param(const char *at, const char *end, Kernel *kernel) {
  unsigned long bits = 0;
  for (const char *dot = at; !bits && (dot = find_before(dot + 1, end, "."));)
    bits = strchr("usbf", dot[1]) ? strtoul(dot + 2, NULL, 10) : 0;
  const char *bracket = find_before(at, end, "[");
  const unsigned long count = bracket ? strtoul(bracket + 1, NULL, 10) : 1;
  kernel->param_bytes[kernel->param_count] = (uint16_t)(bits / 8 * count);
  kernel->param_is_pointer[kernel->param_count++] = find_before(at, end, ".ptr");
}

// .reqntid 128   or   .maxntid 16, 16, 1
static unsigned read_threads(const char *from, const char *end, const char *directive) {
  const char *at = find_before(from, end, directive);
  if (!at)
    return 0;
  char *next;
  unsigned long threads = strtoul(at + strlen(directive), &next, 10);
  while (*next == ',')
    threads *= strtoul(next + 1, &next, 10);
  return (unsigned)threads;
}

// .entry name(parameters) directives {
static void read_entry(const char *at, Image *image) {
  at += strspn(at, " \t\r\n");
  Kernel *kernel = add_kernel(image, at, strcspn(at, "( \t\r\n"));
  const char *body = at + strcspn(at, "{");
  kernel->required_threads = read_threads(at, body, ".reqntid");
  kernel->max_threads = read_threads(at, body, ".maxntid");
  kernel->cluster_blocks = read_threads(at, body, ".reqnctapercluster");
  while ((at = find_before(at + 1, body, ".param")) && kernel->param_count < FAKE_MAX_ARGS)
    read_param(at, at + strcspn(at, ",)"), kernel);
}

static Target ptx_target(const char *ptx) {
  const char *target = strstr(ptx, ".target"), *name = target ? strstr(target, "sm_") : NULL;
  if (!name)
    return (Target){0};
  char *suffix;
  const int architecture = (int)strtol(name + 3, &suffix, 10);
  return (Target){architecture, *suffix == 'a' ? IS_SPECIFIC : *suffix == 'f' ? IS_FAMILY : 0};
}

// PTX 8.N came with CUDA 12.N, and 9.N with 13.N; only CUDA 12.6 and later lag by one.
static bool driver_knows(double ptx_version) {
  const int ptx = (int)(ptx_version * 10 + 0.5), driver = fake.config.driver_version;
  const int minor = driver % 1000 / 10;
  return ptx <= (driver / 1000 - 4) * 10 + minor - (driver / 1000 == 12 && minor >= 6);
}

static CuResult read_ptx(char *ptx, Image *image) {
  blank_comments(ptx);
  const char *version = strstr(ptx, ".version");
  const Target target = ptx_target(ptx);
  if (!version || !target.architecture || !runs_here(target, true)) {
    snprintf(image->log, sizeof image->log, "ptxas fatal: the PTX's header does not suit sm_%d",
             fake.config.architecture);
    return CU_INVALID_PTX;
  }
  if (!driver_knows(strtod(version + strlen(".version"), NULL))) {
    snprintf(image->log, sizeof image->log, "ptxas fatal: unsupported %.12s", version);
    return CU_UNSUPPORTED_PTX_VERSION;
  }
  image->architecture = target.architecture;
  for (const char *at = ptx; (at = strstr(at, ".entry"));) {
    at += strlen(".entry");
    read_entry(at, image);
  }
  return CU_OK;
}

// ---- Fatbins ----

// The libraries are opened late, so that a cross build of the fake needs neither.
static bool find_function(const char *library_name, const char *name, void *function) {
  void *library = dlopen(library_name, RTLD_NOW), *symbol = library ? dlsym(library, name) : NULL;
  memcpy(function, &symbol, sizeof symbol);
  return symbol;
}

static bool expand(const Member *member, const char *from, char *to) {
  size_t (*zstd)(void *, size_t, const void *, size_t);
  int (*lz4)(const char *, char *, int, int);
  const size_t plain = member->plain_bytes, packed = member->compressed_bytes;
  if (member->flags & IS_ZSTD)
    return find_function("libzstd.so.1", "ZSTD_decompress", &zstd) &&
           zstd(to, plain, from, packed) == plain;
  return find_function("liblz4.so.1", "LZ4_decompress_safe", &lz4) &&
         lz4(from, to, (int)packed, (int)plain) == (int)plain;
}

static CuResult read_member(const Member *member, Image *image) {
  const char *data = (const char *)member + member->header_bytes;
  const bool compressed = member->flags & (IS_LZ4 | IS_ZSTD);
  char *plain = must_alloc((compressed ? member->plain_bytes : member->bytes) + 1);
  CuResult result;
  if (!compressed)
    memcpy(plain, data, member->bytes);
  if (compressed && !expand(member, data, plain))
    result = FAULT(CU_INVALID_IMAGE, "a member of the fatbin cannot be decompressed");
  else if (member->kind == MEMBER_PTX)
    result = read_ptx(plain, image);
  else
    result = read_cubin((unsigned char *)plain, image);
  free(plain);
  return result;
}

static int preference(const Member *member) {
  return member ? (member->kind == MEMBER_CUBIN) * 1000 + (int)member->architecture : 0;
}

static CuResult read_fatbin(const Fatbin *fatbin, Image *image) {
  const char *at = (const char *)fatbin + fatbin->header_bytes, *end = at + fatbin->bytes;
  const Member *best = NULL;
  while (at < end) {
    const Member *member = (const void *)at;
    if ((member->kind != MEMBER_PTX && member->kind != MEMBER_CUBIN) ||
        member->header_bytes < sizeof *member ||
        member->header_bytes + member->bytes > (size_t)(end - at))
      return FAULT(CU_INVALID_IMAGE, "a member of the fatbin is malformed");
    if (runs_here((Target){(int)member->architecture, member->flags}, member->kind == MEMBER_PTX) &&
        preference(member) > preference(best))
      best = member;
    at += member->header_bytes + member->bytes;
  }
  return best ? read_member(best, image) : CU_NO_BINARY_FOR_GPU;
}

CuResult image_read(const void *data, bool fatbin_only, Image *image) {
  uint32_t magic;
  memcpy(&magic, data, sizeof magic);
  if (magic == FATBIN_MAGIC)
    return (uintptr_t)data % 8 ? FAULT(CU_INVALID_IMAGE, "the fatbin is not aligned to 8 bytes")
                               : read_fatbin(data, image);
  if (fatbin_only)
    return FAULT(CU_INVALID_IMAGE, "the image is no fatbin");
  if (memcmp(data, ELFMAG, SELFMAG) == 0)
    return read_cubin(data, image);
  const size_t bytes = strlen(data) + 1;
  char *ptx = memcpy(must_alloc(bytes), data, bytes);
  const CuResult result = read_ptx(ptx, image);
  free(ptx);
  return result;
}

void fake_fatbin(void *buffer, const char *ptx) {
  const size_t length = strlen(ptx), bytes = length / 8 * 8 + 8;
  const Target target = ptx_target(ptx);
  Fatbin *fatbin = buffer;
  Member *member = (Member *)(fatbin + 1);
  *fatbin = (Fatbin){FATBIN_MAGIC, 1, sizeof *fatbin, sizeof *member + bytes};
  *member = (Member){.kind = MEMBER_PTX,
                     .header_bytes = sizeof *member,
                     .bytes = bytes,
                     .architecture = (uint32_t)target.architecture,
                     .flags = target.flags};
  memcpy(memset(member + 1, 0, bytes), ptx, length + 1);
}
