// Tells what a file is from its name and content.
#pragma once

#include <cstdint>
#include <string_view>

#include "seval/readers/source.hpp"

namespace seval {

enum class FileKind : std::uint8_t { unknown, slurm_conf, slurm_include, cgroup_conf, plugstack, script, yaml };

FileKind kind_of(const Source& source);

}  // namespace seval
