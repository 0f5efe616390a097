# Builds the Thrust baseline's kernels, the one thing that nvcc compiles, and sets `result` to the module's path:
# or to nothing, if the toolkit has no nvcc. The module has machine code for sm_75 to sm_90, and PTX that the
# driver compiles for later GPUs.
function(build_thrust_module result)
    set(${result} "" PARENT_SCOPE)
    if(NOT with_cuda)
        return()
    elseif(NOT GPULUA_NVCC)
        message(STATUS "gpulua: without the Thrust baseline, as nvcc was not found")
        return()
    endif()

    set(source ${PROJECT_SOURCE_DIR}/kernels/random/thrust.cu)
    set(module ${PROJECT_BINARY_DIR}/kernels/random/thrust.fatbin)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/kernels/random)
    add_custom_command(
        OUTPUT ${module}
        COMMAND ${GPULUA_NVCC} --fatbin -std=c++17 -arch=compute_75 -code=sm_75,sm_80,sm_90,compute_75
                -I${PROJECT_SOURCE_DIR} -MD -MF ${module}.d -o ${module} ${source}
        DEPENDS ${source}
        DEPFILE ${module}.d
        COMMENT "Building the Thrust baseline with nvcc"
        VERBATIM)
    set(${result} ${module} PARENT_SCOPE)
endfunction()
