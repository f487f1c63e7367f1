#include "seval/login_share.hpp"

#include <algorithm>

#include "core/request.hpp"
#include "core/text.hpp"
#include "seval/readers/hostlist.hpp"

namespace seval {
namespace {

std::string_view detail_value(std::string_view line, std::string_view key) {
  for (auto word : split(line, ' ')) {
    if (take_until(word, '=') == key) return word;
  }
  return {};
}

// "0-3,8"
Count count_cpu_ids(std::string_view list) {
  Count count = 0;
  for (auto range : split(list, ',')) {
    const Count first = to_integer<Count>(take_until(range, '-')).value_or(0);
    count += std::max(to_integer<Count>(range).value_or(first), first) - first + 1;
  }
  return count;
}

bool lists_host(std::string_view nodes, std::string_view host) {
  const auto short_name = host.substr(0, host.find('.'));
  return std::ranges::any_of(expand_hostlist(nodes).value_or({}),
                             [&](const std::string& node) { return node == host || node == short_name; });
}

}  // namespace

LoginShare read_login_share(std::string_view details, Count job, std::string_view host) {
  LoginShare share;
  bool is_our_job = false;  // an array's id lists all of its tasks
  bool has_limit = false;
  for (auto line : split(details, '\n')) {
    if (line.starts_with("JobId=")) is_our_job = to_integer<Count>(detail_value(line, "JobId")) == job;
    if (!is_our_job) continue;
    line = trim(line);
    if (line.starts_with("RunTime=")) has_limit = parse_slurm_time(detail_value(line, "TimeLimit")).value_or(0) > 0;
    if (line.starts_with("StartTime=") && has_limit)
      share.end_time = to_integer<Seconds>(detail_value(line, "EndTime"));
    if (!line.starts_with("Nodes=")) continue;
    const LoginShare there{count_cpu_ids(detail_value(line, "CPU_IDs")),
                           to_integer<Count>(detail_value(line, "Mem")).value_or(0) * mebibyte,
                           count_gpus(detail_value(line, "GRES")), share.end_time};
    if (lists_host(detail_value(line, "Nodes"), host)) return there;
    share = share.cpus == 0 ? there
                            : LoginShare{std::min(share.cpus, there.cpus), std::min(share.memory, there.memory),
                                         std::min(share.gpus, there.gpus), share.end_time};
  }
  return share;
}

}  // namespace seval
