# Builds the C examples against an installed Shoal.
cmake_minimum_required(VERSION 3.20)
project(ShoalExamples LANGUAGES C)

find_package(Shoal REQUIRED COMPONENTS library)

add_library(islands MODULE plugin.c)
set_target_properties(islands PROPERTIES PREFIX "")
target_link_libraries(islands PRIVATE Shoal::plugin)

add_library(adjacency MODULE adjacency.c)
set_target_properties(adjacency PROPERTIES PREFIX "")
target_link_libraries(adjacency PRIVATE Shoal::plugin)

add_executable(embed embed.c)
target_link_libraries(embed PRIVATE Shoal::shoal)
