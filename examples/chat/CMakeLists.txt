cmake_minimum_required(VERSION 3.22)
project(chat LANGUAGES C)

set(MODEL "${PROJECT_SOURCE_DIR}/model" CACHE PATH "The project that export.py wrote")
enable_testing()
add_subdirectory("${MODEL}" model)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LLAMA REQUIRED IMPORTED_TARGET llama)

add_executable(chat main.c)
target_include_directories(chat PRIVATE "${MODEL}") # For template.inc.
target_link_libraries(chat PRIVATE smol::smol PkgConfig::LLAMA)
