cmake_minimum_required(VERSION 3.22)
project(released CXX)

find_package(opticl 0.2 REQUIRED)
add_subdirectory(examples/refocus refocus)
add_subdirectory(examples/plugin plugin)

add_executable(manual manual.cpp)
target_link_libraries(manual PRIVATE opticl::job)

add_library(closed_loop OBJECT examples/closed_loop.cpp)
target_link_libraries(closed_loop PRIVATE opticl::opticl)

find_path(OPENCV_INCLUDE_DIR opencv2/videoio.hpp PATH_SUFFIXES opencv4)
if(OPENCV_INCLUDE_DIR)
  add_library(camera OBJECT examples/camera.cpp)
  target_include_directories(camera SYSTEM PRIVATE ${OPENCV_INCLUDE_DIR})
  target_link_libraries(camera PRIVATE opticl::opticl)
endif()
