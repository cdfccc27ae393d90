# Without libFuzzer, a target runs on the files that it is given.
foreach(target statement delimited graphson graphml gryo segment graphbinary_request graphson_request)
  add_executable(fuzz_${target} ${target}.c)
  set_target_properties(fuzz_${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
  target_link_libraries(fuzz_${target} PRIVATE fuzzing)
endforeach()

foreach(target graphbinary_request graphson_request)
  target_sources(fuzz_${target} PRIVATE request.c)
  target_link_libraries(fuzz_${target} PRIVATE serving)
endforeach()

add_library(fuzzing STATIC fuzz.c)
target_link_libraries(fuzzing PUBLIC libshoal)
if(SHOAL_FUZZ)
  target_link_options(fuzzing PUBLIC -fsanitize=fuzzer)
else()
  target_sources(fuzzing PRIVATE replay.c)
endif()
