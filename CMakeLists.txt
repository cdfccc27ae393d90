cmake_minimum_required(VERSION 3.20)
project(Shoal VERSION 0.2.0 LANGUAGES C)

option(SHOAL_WERROR "Treat warnings as errors" OFF)
option(SHOAL_SANITIZE "Build with ASan and UBSan" OFF)
option(SHOAL_FUZZ "Link the targets of tests/fuzz with libFuzzer; needs clang" OFF)
option(BUILD_TESTING "Build the unit tests" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
if(NOT CMAKE_C_BYTE_ORDER STREQUAL "LITTLE_ENDIAN" OR NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(FATAL_ERROR "Shoal needs a 64-bit little-endian machine")
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_compile_definitions(_GNU_SOURCE SHOAL_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
                    -Wno-missing-field-initializers -Wno-format-nonliteral -g1)
# The same objects serve programs and shared libraries. Nothing replaces their functions at run
# time, so the compiler may inline as it does in a program.
add_compile_options(-fPIC -fno-semantic-interposition)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options(-mpopcnt) # Anything newer is chosen at run time.
endif()
if(SHOAL_WERROR)
  add_compile_options(-Werror)
endif()
if(SHOAL_SANITIZE)
  # -Og compiles in two thirds of the time of -O1, and the tests are too small to run slower.
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -Og
                      -fno-omit-frame-pointer -DSHOAL_SANITIZE)
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    add_compile_options(-Wno-maybe-uninitialized -Wno-format-overflow) # They guess badly at -Og.
  else()
    # Clang counts NULL + 0, which is the end of an empty vector.
    add_compile_options(-fno-sanitize=pointer-overflow)
  endif()
  add_link_options(-fsanitize=address,undefined)
endif()
if(SHOAL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(MPI REQUIRED COMPONENTS C)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
set(LIBRARY_MODULES libprotobuf-c libzstd zlib liblz4 snappy libxxhash yajl expat libpcre2-8
                    libutf8proc gmp)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET ${LIBRARY_MODULES})
find_package(BZip2 REQUIRED) # Debian gives it no pkg-config file.
pkg_check_modules(EDIT REQUIRED libedit)
find_program(PROTOC_C protoc-c REQUIRED)

# Each folder uses only those before it.
set(FOLDERS base partition store projection loader compute programs command)
set(GENERATED ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${GENERATED})
foreach(folder ${FOLDERS})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  list(APPEND SOURCES ${sources})
  file(GLOB protocols CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.proto)
  foreach(protocol ${protocols})
    string(REPLACE .proto .pb-c stem ${GENERATED}/${protocol})
    add_custom_command(OUTPUT ${stem}.c ${stem}.h DEPENDS ${protocol}
                       COMMAND ${PROTOC_C} --c_out=${GENERATED} ${protocol}
                       WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    list(APPEND SOURCES ${stem}.c)
  endforeach()
endforeach()
list(FILTER SOURCES EXCLUDE REGEX "command/main\\.c$")

add_library(libshoal STATIC ${SOURCES})
set_target_properties(libshoal PROPERTIES OUTPUT_NAME shoal)
target_include_directories(libshoal PUBLIC ${PROJECT_SOURCE_DIR} include)
target_include_directories(libshoal SYSTEM PUBLIC ${GENERATED})
target_link_libraries(libshoal PUBLIC PkgConfig::LIBRARIES BZip2::BZip2 OpenMP::OpenMP_C MPI::MPI_C
                      m ${CMAKE_DL_LIBS})
target_link_libraries(libshoal PRIVATE ${EDIT_LINK_LIBRARIES})
set_property(SOURCE command/console/editor.c PROPERTY INCLUDE_DIRECTORIES ${EDIT_INCLUDE_DIRS})
# Plugins find the public API in the program that loads them.
target_link_options(libshoal INTERFACE "LINKER:--export-dynamic-symbol=shoal_*")

# Builds NAME.so, beside the program.
function(add_plugin name source)
  add_library(${name} MODULE ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

add_subdirectory(bench)

add_executable(shoal command/main.c)
target_link_libraries(shoal PRIVATE libshoal)
add_subdirectory(server)
add_subdirectory(bindings/python)

add_executable(shoal-embed examples/embed.c)
target_link_libraries(shoal-embed PRIVATE libshoal)
add_plugin(shoal-islands examples/plugin.c)
add_plugin(shoal-adjacency examples/adjacency.c)

if(BUILD_TESTING)
  # Each tests/FOLDER/test_NAME.c is a cmocka program, which tests/test_units.py runs.
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB_RECURSE UNIT_TESTS CONFIGURE_DEPENDS tests/test_*.c)
  foreach(source ${UNIT_TESTS})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/units)
    target_link_libraries(${name} PRIVATE libshoal PkgConfig::CMOCKA)
  endforeach()
  add_plugin(test-programs tests/programs/plugin/programs.c)
  add_plugin(test-formats tests/programs/plugin/formats.c)
  add_subdirectory(tests/faults)
  add_subdirectory(tests/fuzz)
endif()

include(cmake/install.cmake)
