#include "compiler/package/lz4.h"

#include <string.h>

#define MIN_MATCH 4

// A length of 15 goes on in the following bytes, up to the first that is not 255.
static size_t read_length(const unsigned char **at, const unsigned char *end, size_t length) {
  for (bool more = length == 15; more && *at < end; ++*at) {
    length += **at;
    more = **at == 255;
  }
  return length;
}

// block: (token length* literal* distance length*)* token length* literal*
bool lz4_unpack(Bytes block, char *data, size_t size) {
  const unsigned char *at = (const unsigned char *)block.data, *end = at + block.size;
  size_t done = 0;
  while (at < end) {
    size_t token = *at++, literals = read_length(&at, end, token >> 4);
    if (literals > (size_t)(end - at) || literals > size - done)
      return false;
    memcpy(data + done, at, literals);
    done += literals;
    at += literals;
    if (end - at < 2)
      break;
    size_t distance = at[0] | (size_t)at[1] << 8;
    at += 2;
    size_t match = read_length(&at, end, token & 15) + MIN_MATCH;
    if (distance == 0 || distance > done || match > size - done)
      return false;
    for (; match > 0; match--, done++)
      data[done] = data[done - distance];
  }
  return at == end && done == size;
}
