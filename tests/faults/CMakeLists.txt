# They are loaded into mpirun too, which has no sanitizer.
foreach(layer disk_faults nfs_client)
  add_library(${layer} MODULE ${layer}.c)
  target_compile_options(${layer} PRIVATE -fno-sanitize=all)
  target_link_options(${layer} PRIVATE -fno-sanitize=all)
  set_target_properties(${layer} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

add_executable(shoal-starved starved.c ${PROJECT_SOURCE_DIR}/command/main.c)
target_link_libraries(shoal-starved PRIVATE libshoal)
foreach(function main cluster_join cluster_leave script_next statement_run fsync
                 arena_child arena_allocate arena_zeroed arena_resize arena_copy arena_format
                 arena_defer arena_charge)
  target_link_options(shoal-starved PRIVATE LINKER:--wrap=${function})
endforeach()

target_link_options(test_result_allocations PRIVATE LINKER:--wrap=malloc LINKER:--wrap=calloc)
