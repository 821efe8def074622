# The shared and the static library, both from gemmex_objects.

# Threads run this library's destructors when they exit, so dlclose must leave it mapped.
set(stay_mapped -Wl,-z,nodelete)

add_library(gemmex SHARED)
target_link_libraries(gemmex PRIVATE gemmex_objects)
target_link_options(gemmex PRIVATE ${stay_mapped} LINKER:-Bsymbolic-functions)
set_target_properties(gemmex PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# The objects need the OpenMP runtime of the compiler that built them. FindOpenMP in the user's
# project would give that of another compiler, or none if the project has no C.
set(static_link_flags ${stay_mapped})
foreach(name IN LISTS OpenMP_C_LIB_NAMES)
  get_filename_component(folder "${OpenMP_${name}_LIBRARY}" DIRECTORY)
  if(folder AND NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    list(APPEND static_link_flags -L${folder})
  endif()
  list(APPEND static_link_flags -l${name})
endforeach()
list(APPEND static_link_flags -lpthread -l${CMAKE_DL_LIBS} -lm)
list(REMOVE_DUPLICATES static_link_flags)

add_library(gemmex_static STATIC $<TARGET_OBJECTS:gemmex_objects>)
target_link_libraries(gemmex_static INTERFACE ${static_link_flags})
set_target_properties(gemmex_static PROPERTIES OUTPUT_NAME gemmex)

foreach(library gemmex gemmex_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  add_library(gemmex::${library} ALIAS ${library})
endforeach()
