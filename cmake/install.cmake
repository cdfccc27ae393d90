# What `cmake --install` and CPack deliver. No file names the prefix, so the whole can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(STAGED ${PROJECT_BINARY_DIR}/staged)
file(MAKE_DIRECTORY ${STAGED})

# The installed library is one object in which only the public API is global. Otherwise names such
# as `fail` would collide with those of the program that links it. The console is left out, and
# with it the need for libedit.
add_custom_command(
  OUTPUT ${STAGED}/libshoal.a DEPENDS libshoal WORKING_DIRECTORY ${STAGED}
  COMMAND ${CMAKE_LINKER} -r -d -o shoal.o
          "$<FILTER:$<TARGET_OBJECTS:libshoal>,EXCLUDE,/command/console/>"
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=shoal_* shoal.o
  COMMAND ${CMAKE_AR} rcs libshoal.a shoal.o
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_command(OUTPUT ${STAGED}/shoal.1 DEPENDS shoal COMMAND shoal --man > ${STAGED}/shoal.1
                   VERBATIM)
add_custom_target(installables ALL DEPENDS ${STAGED}/libshoal.a ${STAGED}/shoal.1)

set(PKGCONFIG_DIR ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
set(PACKAGE_DIR ${CMAKE_INSTALL_LIBDIR}/cmake/Shoal)
file(RELATIVE_PATH INCLUDE_FROM_LIB ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN LIBRARY_MODULES " " REQUIRED_MODULES)
configure_file(cmake/shoal.pc.in ${STAGED}/shoal.pc @ONLY)
configure_package_config_file(cmake/ShoalConfig.cmake.in ${STAGED}/ShoalConfig.cmake
  INSTALL_DESTINATION ${PACKAGE_DIR} PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(${STAGED}/ShoalConfigVersion.cmake COMPATIBILITY SameMinorVersion)

set(DOC_DIR ${CMAKE_INSTALL_DATAROOTDIR}/doc/shoal)
install(TARGETS shoal shoal-server)
install(DIRECTORY include/shoal TYPE INCLUDE)
install(FILES ${STAGED}/libshoal.a TYPE LIB)
install(FILES ${STAGED}/shoal.pc DESTINATION ${PKGCONFIG_DIR})
install(FILES ${STAGED}/ShoalConfig.cmake ${STAGED}/ShoalConfigVersion.cmake
        DESTINATION ${PACKAGE_DIR})
install(FILES ${STAGED}/shoal.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES scripts/completion.bash RENAME shoal
        DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/bash-completion/completions)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${DOC_DIR})
install(DIRECTORY docs examples DESTINATION ${DOC_DIR})
file(GLOB BENCHMARK_PAGES CONFIGURE_DEPENDS bench/*.md) # The manual links to them.
install(FILES ${BENCHMARK_PAGES} DESTINATION ${DOC_DIR}/bench)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Shoal project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "distributed OLAP graph engine")
set(CPACK_PACKAGE_DESCRIPTION "Shoal imports a property graph, projects it into the memory of
MPI ranks, and runs algorithms and Gremlin traversals on it.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Besides the shared libraries: mpirun, and the time zones that CSV and Parquet files may name.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin, tzdata")
# Only a program that links libshoal.a needs these packages.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "pkg-config, libopenmpi-dev, libprotobuf-c-dev, libzstd-dev, \
zlib1g-dev, libbz2-dev, liblz4-dev, libsnappy-dev, libxxhash-dev, libyajl-dev, libexpat1-dev, \
libpcre2-dev, libutf8proc-dev, libgmp-dev")
include(CPack)
