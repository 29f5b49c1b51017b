# The planning core, which knows nothing of Python.
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Fused multiply-adds would make a seed's path depend on the instruction set.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno)

add_library(planrl_core STATIC
  ait_star.cpp arm.cpp arm_checker.cpp arm_guide.cpp chain.cpp cloud.cpp dispatch.cpp graph.cpp levers.cpp
  primitives.cpp reach_index.cpp rrt_connect.cpp sampler.cpp shortcut.cpp solid.cpp solve.cpp)
target_include_directories(planrl_core PUBLIC .)

# Only the kernels are built for wider instruction sets; dispatch.cpp picks one at run time.
function(add_kernels isa lanes)
  add_library(kernels_${isa} OBJECT kernels.cpp)
  target_compile_definitions(kernels_${isa} PRIVATE PLANRL_ISA=${isa} PLANRL_LANES=${lanes})
  target_compile_options(kernels_${isa} PRIVATE ${ARGN})
  target_sources(planrl_core PRIVATE $<TARGET_OBJECTS:kernels_${isa}>)
endfunction()

add_kernels(scalar 1)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(sse2 4)
  add_kernels(avx2 8 -mavx2)
  add_kernels(avx512 16 -mavx512f)
  target_compile_definitions(planrl_core PRIVATE PLANRL_X86)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_kernels(neon 4)
  target_compile_definitions(planrl_core PRIVATE PLANRL_ARM)
endif()
