cmake_minimum_required(VERSION 3.18)
project(tomak LANGUAGES CXX)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" OR CMAKE_CXX_COMPILER_FRONTEND_VARIANT STREQUAL "MSVC")
  message(FATAL_ERROR "The kernel needs the vector extensions of GCC or Clang. Set CXX=clang++ and CMAKE_GENERATOR=Ninja.")
endif()

option(TOMAK_WERROR "Treat warnings in the kernel as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(Threads REQUIRED)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS kernel/*.cpp)
nanobind_add_module(_kernel FREE_THREADED NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_kernel PRIVATE kernel)
target_link_libraries(_kernel PRIVATE Threads::Threads)
target_precompile_headers(_kernel PRIVATE <algorithm> <array> <atomic> <chrono> <cmath> <functional> <memory> <mutex>
                          <optional> <span> <string> <unordered_map> <vector>)
if(CMAKE_CXX_SIMULATE_ID STREQUAL "MSVC" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "AMD64")
  target_link_libraries(_kernel PRIVATE clang_rt.builtins-x86_64)  # Clang does not add it for __builtin_cpu_supports
endif()
# Fused multiply-adds would round differently from one processor to the next.
target_compile_options(_kernel PRIVATE -Wall -Wextra -ffp-contract=off $<$<BOOL:${TOMAK_WERROR}>:-Werror>)
install(TARGETS _kernel LIBRARY DESTINATION tomak)
