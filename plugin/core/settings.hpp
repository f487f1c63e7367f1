// The site's `key=value` settings in plugstack.conf.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "core/result.hpp"

namespace seval {

enum class SacctField { system_comment, admin_comment, comment, none };
constexpr auto names(SacctField) {
  return std::to_array<std::string_view>({"SystemComment", "AdminComment", "Comment", "none"});
}

struct Settings {
  std::string record_dir{};  // empty for each user's ~/.local/state/seval
  SacctField sacct_field = SacctField::system_comment;
  std::string env{};        // changes to the default environment rules, written as for --eval-env
  bool udp_marks = true;    // whether steps also take marks on a loopback port, for plain bash
  std::string seval{};      // the tool; empty for where it was installed
  std::string slurm_bin{};  // the folder of sacct and sacctmgr; empty for that of the Slurm built against
};

// The error names the setting.
Status apply_setting(Settings& settings, std::string_view word);

}  // namespace seval
