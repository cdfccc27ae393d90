# A program of its own, which `shoal` starts, so that no other command loads these libraries.
pkg_check_modules(NETWORK REQUIRED IMPORTED_TARGET libwebsockets>=4.1 openssl>=3.0)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "server/main\\.c$")
add_library(serving STATIC ${sources})
target_link_libraries(serving PUBLIC libshoal PkgConfig::NETWORK)

add_executable(shoal-server main.c)
target_link_libraries(shoal-server PRIVATE serving)
add_dependencies(shoal shoal-server)
