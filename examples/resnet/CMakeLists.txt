cmake_minimum_required(VERSION 3.22)
project(classify LANGUAGES C)

set(MODEL "${PROJECT_SOURCE_DIR}/model" CACHE PATH "The project that export.py wrote")
enable_testing()
add_subdirectory("${MODEL}" model)

find_package(PkgConfig REQUIRED)
pkg_check_modules(STB REQUIRED IMPORTED_TARGET stb)

add_executable(classify main.c)
target_include_directories(classify PRIVATE "${MODEL}") # For labels.inc.
target_link_libraries(classify PRIVATE resnet::resnet PkgConfig::STB)
