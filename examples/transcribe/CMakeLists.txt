cmake_minimum_required(VERSION 3.22)
project(transcribe LANGUAGES C)

set(MODEL "${PROJECT_SOURCE_DIR}/model" CACHE PATH "The project that export.py wrote")
enable_testing()
add_subdirectory("${MODEL}" model)

find_package(PkgConfig REQUIRED)
pkg_check_modules(SOUND REQUIRED IMPORTED_TARGET sndfile samplerate)

add_executable(transcribe main.c)
target_include_directories(transcribe PRIVATE "${MODEL}") # For tables.inc.
target_link_libraries(transcribe PRIVATE whisper::whisper PkgConfig::SOUND)
