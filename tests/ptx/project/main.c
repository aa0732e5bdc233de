// Lists the images in the fatbin of tile.ptx, such as "elf87 ptx87".
#include <stdint.h>
#include <stdio.h>
#include <string.h>

extern const unsigned char __tile_start[];

static uint32_t word_at(size_t offset) {
  uint32_t word;
  memcpy(&word, __tile_start + offset, sizeof word);
  return word;
}

int main(void) {
  if ((uintptr_t)__tile_start % 8 || word_at(0) != 0xBA55ED50)
    return 1;
  for (size_t at = 16; at < 16 + word_at(8); at += word_at(at + 4) + word_at(at + 8)) {
    int is_lz4 = (word_at(at + 40) & 0x2000) != 0;
    const char *kind = (word_at(at) & 0xFFFF) == 2 ? "elf" : is_lz4 ? "ptx" : "unreadable";
    printf("%s%u ", kind, (unsigned)word_at(at + 28));
  }
  return 0;
}
