# Gives the file PTX the oldest .version that PTXAS takes it with, from 8.0 (CUDA 12.0) on. nvcc
# writes its own newest, which older drivers would refuse to compile.
file(READ "${PTX}" text)
string(REGEX MATCH "\n\\.version [0-9.]+\n" stated "${text}")
# A hint from PTX 8.3, of which bytes of a vector load are used.
string(REGEX REPLACE "\t\\.pragma \"used_bytes_mask [^\"]*\";\n" "" text "${text}")
foreach(version 8.0 8.1 8.2 8.3 8.4 8.5 8.6 8.7 8.8 9.0)
  string(REPLACE "${stated}" "\n.version ${version}\n" lowered "${text}")
  file(WRITE "${PTX}" "${lowered}")
  execute_process(COMMAND "${PTXAS}" -arch=compute_${ARCHITECTURE} "${PTX}"
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(status EQUAL 0)
    return()
  endif()
endforeach()
file(WRITE "${PTX}" "${text}")
