add_unit_tests(output)

# These calls can be made to fail, or to end the process.
foreach(call IN ITEMS linkat mkdir mkdirat pwrite rename renameat2 rmdir unlink)
  target_link_options(test_output_folder PRIVATE "LINKER:--wrap=${call}")
endforeach()
# It forks hundreds of times, and each fork would copy the sanitizer's store of freed memory.
set_tests_properties(output.folder PROPERTIES ENVIRONMENT ASAN_OPTIONS=quarantine_size_mb=1)
