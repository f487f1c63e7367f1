# The plugin loads only into the Slurm release (major.minor) that it was built for.
file(STRINGS ${Slurm_INCLUDE_DIR}/slurm/slurm_version.h version_line REGEX "define SLURM_VERSION_NUMBER")
string(REGEX MATCH "0x[0-9a-fA-F]+" version_number "${version_line}")
math(EXPR major "${version_number} >> 16")
math(EXPR minor "100 + ((${version_number} >> 8) & 255)")
string(SUBSTRING ${minor} 1 2 minor)
set(Slurm_RELEASE ${major}.${minor} PARENT_SCOPE)

get_filename_component(slurm_prefix ${Slurm_INCLUDE_DIR} DIRECTORY)
find_path(Slurm_PLUGIN_DIR auth_munge.so PATHS ${slurm_prefix} NO_DEFAULT_PATH
          PATH_SUFFIXES lib/${CMAKE_LIBRARY_ARCHITECTURE}/slurm-wlm lib64/slurm lib/slurm
          DOC "Where the plugin is installed")
if(NOT Slurm_PLUGIN_DIR)
  set(Slurm_PLUGIN_DIR ${CMAKE_INSTALL_LIBDIR}/slurm CACHE STRING "Where the plugin is installed" FORCE)
endif()
set(Slurm_BIN_DIR ${slurm_prefix}/bin CACHE PATH "The folder of sacct and sacctmgr on the nodes")
message(STATUS "Plugin for Slurm ${major}.${minor}, to be installed in ${Slurm_PLUGIN_DIR}")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(spank_eval MODULE ${sources})
set_target_properties(spank_eval PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                            LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(spank_eval SYSTEM PRIVATE ${Slurm_INCLUDE_DIR})
target_compile_definitions(spank_eval PRIVATE SEVAL_TOOL="${CMAKE_INSTALL_FULL_BINDIR}/seval"
                                              SEVAL_SLURM_BIN="${Slurm_BIN_DIR}")
target_link_libraries(spank_eval PRIVATE seval_common ${CMAKE_DL_LIBS})
# It needs only glibc, whatever the user's LD_LIBRARY_PATH holds, and takes Slurm's symbols from its host.
# nodelete: a thread stuck on a dead file server may outlive the last hook.
target_link_options(spank_eval PRIVATE -static-libstdc++ -static-libgcc LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS spank_eval LIBRARY DESTINATION ${Slurm_PLUGIN_DIR})

add_library(floor_plugin MODULE EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/bench/floor_plugin.cpp)
target_include_directories(floor_plugin SYSTEM PRIVATE ${Slurm_INCLUDE_DIR})
target_link_options(floor_plugin PRIVATE LINKER:--as-needed)
