// Options, site settings (marked with '+') and units, one NAME=VALUE a line, and the resolver on them.
#include "core/fields.hpp"
#include "core/plan.hpp"
#include "core/settings.hpp"
#include "fuzz.hpp"

namespace seval {
namespace {

void check_units(std::string_view text) {
  if (const auto size = parse_size(text)) require(parse_size(format_size(*size)).value_or(0) == *size);
  if (const auto size = parse_slurm_size(text)) require(parse_slurm_size(format_size(*size)).value_or(1) == *size);
  if (const auto time = parse_slurm_time(text))
    require(parse_slurm_time(format_slurm_time(*time)).value_or(-1) == *time);
  require(parse_duration(text).value_or(1) > 0);
  require(printable(printable(text)) == printable(text));
}

}  // namespace

void fuzz(std::string_view input) {
  Options options;
  Request request{.threads_per_core = static_cast<Count>(input.size() % 4 + 1), .lone_step = input.starts_with('\n')};
  Settings settings;
  for (const std::string_view line : split(input, '\n')) {
    std::string_view value = line;
    const std::string_view name = take_until(value, '=');
    check_units(value);
    const Status status = name.starts_with("eval") ? apply_option(options, name, value)
                          : name.starts_with('+')  ? apply_setting(settings, line.substr(1))
                                                   : apply_slurm_option(request, name, value);
    require(status || printable(status.error().message) == status.error().message);
  }
  const auto resolved = resolve(options, {}, request);
  if (!resolved) return;
  // The node must accept whatever the client does, and the pool must fit in what is reserved.
  const auto plan = decode<Plan>(encode(resolved->plan));
  require((plan && check_plan(*plan)) || encode(resolved->plan).size() > longest_line);
  for (const Role role : all_roles) {
    const Share& share = resolved->plan.roles[role];
    require(share.jobs * share.memory <= resolved->reserve_memory.value_or(UINT64_MAX));
  }
}

}  // namespace seval
