# The Python package, if Python's headers are there. It is put together in python/shoal of the build
# folder, from where it can be imported, and a wheel holds the same files.

if(NOT Python_EXECUTABLE AND EXISTS /usr/bin/python3)
  set(Python_EXECUTABLE /usr/bin/python3) # Any will do, since the extension is on the limited API.
endif()
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "The headers of Python 3.11 or later are missing; install python3-dev")
  endif()
  return()
endif()

set(PACKAGE ${PROJECT_BINARY_DIR}/python/shoal)
set(EXPORTS ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
file(MAKE_DIRECTORY ${PACKAGE}/bin)

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(shoal-python MODULE ${sources})
target_link_libraries(shoal-python PRIVATE libshoal Python::Module)
add_dependencies(shoal-python shoal)

# With a RUNPATH, the loader would ignore that of conda's Python. Debian's libstdc++ could then come
# first, and be too old for pyarrow.
target_link_options(shoal-python PRIVATE LINKER:--disable-new-dtags,--version-script=${EXPORTS})
set_target_properties(shoal-python PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${PACKAGE} LINK_DEPENDS ${EXPORTS})

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/shoal shoal/*.*)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/shoal/${module} ${PACKAGE}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/shoal ${PACKAGE}/bin/shoal SYMBOLIC)

if(SKBUILD)
  install(TARGETS shoal-python DESTINATION shoal COMPONENT python)
  install(TARGETS shoal shoal-server DESTINATION shoal/bin COMPONENT python)
endif()
