# Packages a model as a step of an application's own build:
#   cmake -S examples/cmake -B app -DMODEL_PACKAGE=/path/to/model.pt2 && cmake --build app
cmake_minimum_required(VERSION 3.22)
project(app LANGUAGES C)

set(MODEL_PACKAGE "" CACHE FILEPATH "A .pt2 file or a C package")

find_package(aoti-package REQUIRED)
aoti_package_add(network PACKAGE "${MODEL_PACKAGE}" ARCHITECTURES 87 90)

add_executable(app main.c)
target_link_libraries(app PRIVATE network::network)
