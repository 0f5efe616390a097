# Writes the assembler file that holds the Lua library, the kernels' sources and what `help` reads (see
# host/core/embedded.h), and sets `result` to its path. The assembler reads the files itself, so an edit costs
# one quick step.
# Further arguments are files that the build makes, embedded under their paths in the build folder.
function(embed_files result)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
         scripts/gpu/*.lua scripts/gpu/*.css scripts/gpu/*.js scripts/gpu/*.py
         kernels/*.cu kernels/*.cuh kernels/*.h scripts/types/*.lua docs/*.md)
    list(REMOVE_ITEM files docs/reference.md) # the program makes it
    set(entries "")
    foreach(file IN LISTS files)
        string(REGEX REPLACE "^(scripts/gpu|scripts)/" "gpu/" path ${file})
        string(REGEX REPLACE "^docs/" "gpu/docs/" path ${path})
        string(APPEND entries "    embed \"${path}\", \"${PROJECT_SOURCE_DIR}/${file}\"\n")
    endforeach()
    foreach(file IN LISTS ARGN)
        file(RELATIVE_PATH path ${PROJECT_BINARY_DIR} ${file})
        string(APPEND entries "    embed \"${path}\", \"${file}\"\n")
    endforeach()

    set(table ${PROJECT_BINARY_DIR}/embedded_files.s)
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded_files.s.in ${table} @ONLY)
    list(TRANSFORM files PREPEND ${PROJECT_SOURCE_DIR}/)
    set_source_files_properties(${table} PROPERTIES OBJECT_DEPENDS "${files};${ARGN}")
    set(${result} ${table} PARENT_SCOPE)
endfunction()
