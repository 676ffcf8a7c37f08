cmake_minimum_required(VERSION 3.22)
project(threshold CXX)

find_package(opticl REQUIRED)

add_library(threshold MODULE threshold.cpp farbfeld.cpp)
target_link_libraries(threshold PRIVATE opticl::opticl opticl::io)
opticl_embed(threshold kernels *.cl)
