cmake_minimum_required(VERSION 3.22)
project(refocus CXX)

find_package(opticl REQUIRED)

add_executable(refocus refocus.cpp)
target_link_libraries(refocus PRIVATE opticl::io)
