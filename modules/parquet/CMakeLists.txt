# The optional module for Parquet and Arrow files. It is a project of its own, since it is C++ and
# needs libraries that Debian lacks. scripts/add_parquet builds it.
cmake_minimum_required(VERSION 3.20)
project(ShoalParquet LANGUAGES C CXX)

option(SHOAL_WERROR "Treat warnings as errors" OFF)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Parquet REQUIRED)

add_library(shoal-parquet MODULE files.cpp threads.c)
set_target_properties(shoal-parquet PROPERTIES PREFIX "" INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(shoal-parquet PRIVATE ${PROJECT_SOURCE_DIR}/../../include)
target_link_libraries(shoal-parquet PRIVATE Parquet::parquet_shared)
# Arrow and Parquet do the work, so optimising this would only slow its build.
target_compile_options(shoal-parquet PRIVATE -Wall -Wextra $<$<BOOL:${SHOAL_WERROR}>:-Werror>)
install(TARGETS shoal-parquet DESTINATION .)
