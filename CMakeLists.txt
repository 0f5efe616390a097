cmake_minimum_required(VERSION 3.20)
project(gpulua VERSION 0.1.0 LANGUAGES C ASM
        DESCRIPTION "Lua with GPU tensors, for checking, timing and tuning CUDA kernels")

set(GPULUA_CUDA AUTO CACHE STRING "Build the CUDA device: ON, OFF, or AUTO (if there is a toolkit)")
set_property(CACHE GPULUA_CUDA PROPERTY STRINGS AUTO ON OFF)
option(GPULUA_WERROR "Treat compiler warnings as errors" OFF)
option(GPULUA_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Debug, Release or RelWithDebInfo" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(scripts/cmake/cuda.cmake)
include(scripts/cmake/dependencies.cmake)
include(scripts/cmake/embed.cmake)
include(scripts/cmake/thrust.cmake)

# No contraction: a fused multiply-add would make the CPU's results depend on the compiler and its target.
# No strict aliasing: one storage may be viewed as several dtypes.
# Unused parameters are normal in the functions that fill a table of calls.
add_compile_options(-Wall -Wextra -Wno-unused-parameter -Werror=switch -ffp-contract=off -fno-strict-aliasing)
if(GPULUA_WERROR)
    add_compile_options(-Werror)
endif()
if(GPULUA_SANITIZE)
    set(sanitizers -fsanitize=address,undefined,float-cast-overflow)
    add_compile_options(${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(${sanitizers})
endif()

# The library is everything but the program's own front end, so that C tests can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} host/*.c bindings/*.c)
list(FILTER sources EXCLUDE REGEX "^host/app/")
select_cuda_sources(sources)
build_thrust_module(thrust_module)
embed_files(embedded_table ${thrust_module})

add_library(gpulua_library STATIC ${sources} ${embedded_table})
set_target_properties(gpulua_library PROPERTIES OUTPUT_NAME gpulua)
target_include_directories(gpulua_library PUBLIC host .)
target_compile_definitions(gpulua_library PUBLIC _GNU_SOURCE GPULUA_VERSION="${PROJECT_VERSION}")
target_link_libraries(gpulua_library PUBLIC cuda_headers lua jansson Threads::Threads m ${CMAKE_DL_LIBS})

file(GLOB app_sources CONFIGURE_DEPENDS host/app/*.c)
add_executable(gpulua ${app_sources})
target_link_libraries(gpulua PRIVATE gpulua_library libedit)
export_lua_api(gpulua)

# tests/c/NAME.c becomes the program tests/NAME in the build folder.
file(GLOB c_tests CONFIGURE_DEPENDS tests/c/*.c)
foreach(source IN LISTS c_tests)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE gpulua_library)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
endforeach()

# This one hosts the whole library, with allocations that it can make fail.
list(FILTER app_sources EXCLUDE REGEX "/main.c$")
target_sources(allocation_test PRIVATE ${app_sources})
target_compile_definitions(allocation_test PRIVATE MISUSE_FOLDER="${PROJECT_SOURCE_DIR}/tests/misuse")
target_link_libraries(allocation_test PRIVATE libedit)
target_link_options(allocation_test PRIVATE
                    "LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=posix_memalign")

include(scripts/cmake/install.cmake)
