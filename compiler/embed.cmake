# embed_files(OUTPUT) writes the C file behind support/embedded.h.
function(embed_files output)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
    "${PROJECT_SOURCE_DIR}/templates/*" "${PROJECT_SOURCE_DIR}/runtime/*.[ch]"
    "${PROJECT_SOURCE_DIR}/runtime/python/*" "${PROJECT_SOURCE_DIR}/compiler/*.inc")
  foreach(path IN LISTS paths)
    set("file_${path}" "${PROJECT_SOURCE_DIR}/${path}")
  endforeach()
  get_property(kernels GLOBAL PROPERTY AOTP_KERNELS)
  foreach(ptx IN LISTS kernels)
    get_filename_component(name "${ptx}" NAME)
    list(APPEND paths "kernels/${name}")
    set("file_kernels/${name}" "${ptx}")
  endforeach()
  list(SORT paths)

  set(count 0)
  foreach(path IN LISTS paths)
    list(APPEND files "${file_${path}}")
    string(APPEND data "EMBED(embedded_${count}, \"${file_${path}}\");\n")
    string(APPEND rows "    {\"${path}\", embedded_${count}, embedded_${count}_end},\n")
    math(EXPR count "${count} + 1")
  endforeach()
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
#include "compiler/support/embedded.h"

#define EMBED(name, file)                                                     \
  __asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n"           \
          #name "_end: .byte 0\n.popsection");                                \
  extern const char name[] __attribute__((visibility("hidden"))),             \
      name##_end[] __attribute__((visibility("hidden")))

@data@
const EmbeddedFile embedded_files[] = {
@rows@};
const size_t embedded_file_count = @count@;
]])
  set_source_files_properties("${output}" PROPERTIES OBJECT_DEPENDS "${files}" COMPILE_OPTIONS -fno-lto)
endfunction()
