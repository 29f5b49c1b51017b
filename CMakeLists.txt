cmake_minimum_required(VERSION 3.18...3.30)
project(planrl LANGUAGES CXX)

option(PLANRL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Python 3.13 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

if(PLANRL_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

add_subdirectory(planrl/planners/native)

nanobind_add_module(_native planrl/planners/native/bindings.cpp
  planrl/planners/native/arm_bindings.cpp)
target_link_libraries(_native PRIVATE planrl_core)
install(TARGETS _native LIBRARY DESTINATION planrl/planners)

add_subdirectory(planrl/networks/native)
