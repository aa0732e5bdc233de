// The header of a weights file, and the checksum of what follows it.
#include "runtime/weights_file.h"
#include "tests/fuzz/input.h"

#include <string.h>

enum { IDENTITY = 7 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  aotp_weights_header header = {0};
  memcpy(&header, data, size < sizeof header ? size : sizeof header);
  if (aotp_weights_header_fault(&header, size, (uint64_t[]){IDENTITY, IDENTITY},
                                header.payload_bytes))
    return 0;
  REQUIRE(header.identity == IDENTITY && header.payload_bytes == size - sizeof header);
  const uint8_t *payload = data + sizeof header;
  size_t split = header.checksum % (header.payload_bytes + 1);
  aotp_checksum whole = {0}, pieces = {0};
  aotp_checksum_add(&whole, payload, header.payload_bytes);
  aotp_checksum_add(&pieces, payload, split);
  aotp_checksum_add(&pieces, payload + split, header.payload_bytes - split);
  REQUIRE(aotp_checksum_value(&whole) == aotp_checksum_value(&pieces));
  return 0;
}
