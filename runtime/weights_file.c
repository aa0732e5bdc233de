#include "runtime/weights_file.h"

#include <string.h>

const char *aotp_weights_header_fault(const aotp_weights_header *header, uint64_t file_bytes,
                                      uint64_t identity, uint64_t payload_bytes) {
  static const uint8_t zero[sizeof header->zero] = {0};
  if (file_bytes < sizeof *header)
    return "it is cut short, or is no weights file";
  if (memcmp(header->magic, AOTP_WEIGHTS_MAGIC, sizeof header->magic) != 0)
    return "it is no weights file";
  if (header->version != AOTP_WEIGHTS_VERSION)
    return "its format version is not one that this library reads";
  if (header->header_bytes != sizeof *header || memcmp(header->zero, zero, sizeof zero) != 0)
    return "its header is damaged";
  if (header->identity != identity || header->payload_bytes != payload_bytes)
    return "it belongs to another computation (another model, other export options, or small "
           "weights that the export baked into kernels)";
  if (file_bytes - sizeof *header < payload_bytes)
    return "it is cut short";
  if (file_bytes - sizeof *header > payload_bytes)
    return "it is damaged: there are bytes after its end";
  return NULL;
}
