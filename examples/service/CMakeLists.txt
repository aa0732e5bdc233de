#   aoti-package model.pt2 --name network -o network
#   cmake -S examples/service -B service -DMODEL_PROJECT=$PWD/network && cmake --build service
cmake_minimum_required(VERSION 3.22)
project(service LANGUAGES C)

set(MODEL_PROJECT "" CACHE PATH "A project that aoti-package wrote, with the name network")
set(BUILD_SHARED_LIBS OFF)
add_subdirectory("${MODEL_PROJECT}" network)

add_executable(network-service main.c)
target_link_libraries(network-service PRIVATE network::network)
install(TARGETS network-service)
install(FILES network-model.service network-model.socket DESTINATION lib/systemd/system)
