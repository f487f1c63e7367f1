# Only the parsers are compiled, in two batches, so that CI can afford to build them a second time.
set(plugin ${PROJECT_SOURCE_DIR}/plugin)
set(tool ${PROJECT_SOURCE_DIR}/tools/seval)
file(GLOB core_parsers CONFIGURE_DEPENDS ${plugin}/core/*.cpp)
file(GLOB tool_parsers CONFIGURE_DEPENDS ${tool}/judge/*.cpp ${tool}/readers/*.cpp ${tool}/lint/*.cpp)
list(REMOVE_ITEM core_parsers ${plugin}/core/format.cpp)
list(REMOVE_ITEM tool_parsers ${tool}/lint/command.cpp)
list(APPEND core_parsers ${plugin}/node/cgroup.cpp ${plugin}/node/process.cpp ${plugin}/node/system.cpp)
list(APPEND tool_parsers ${tool}/report/job_ids.cpp ${tool}/report/line_pattern.cpp ${tool}/report/log_paths.cpp
     ${tool}/report/slurm.cpp)
add_library(fuzzed_parsers STATIC ${core_parsers} ${tool_parsers} ${plugin}/core/format.cpp)
set_target_properties(fuzzed_parsers PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP EXPORT_COMPILE_COMMANDS OFF)
set_source_files_properties(${core_parsers} PROPERTIES UNITY_GROUP core)
set_source_files_properties(${tool_parsers} PROPERTIES UNITY_GROUP tool)

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_include_directories(fuzzed_parsers PUBLIC ${plugin} ${PROJECT_SOURCE_DIR}/tools)
target_compile_definitions(fuzzed_parsers PUBLIC SEVAL_VERSION="${PROJECT_VERSION}")
target_compile_options(fuzzed_parsers PUBLIC ${sanitizers} -fsanitize=fuzzer-no-link -fsanitize-address-use-after-return=never
                       -fsanitize-coverage-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/unguided.txt)
target_link_libraries(fuzzed_parsers PUBLIC ${sanitizers} -fsanitize=fuzzer ${YAML_CPP_ARCHIVE})

add_custom_target(fuzzers)
foreach(name environment lines lint options reports)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzzed_parsers)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
