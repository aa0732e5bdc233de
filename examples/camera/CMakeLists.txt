#   aoti-package model.pt2 --name network -o network
#   cmake -S examples/camera -B camera -DMODEL_PROJECT=$PWD/network && cmake --build camera
cmake_minimum_required(VERSION 3.22)
project(camera LANGUAGES C)

set(MODEL_PROJECT "" CACHE PATH "A project that aoti-package wrote, with the name network")
set(BUILD_SHARED_LIBS OFF)
add_subdirectory("${MODEL_PROJECT}" network EXCLUDE_FROM_ALL)

add_executable(camera main.c)
target_link_libraries(camera PRIVATE network::network)
