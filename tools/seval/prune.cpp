#include "core/text.hpp"
#include "node/system.hpp"
#include "seval/arguments.hpp"
#include "seval/report/pruning.hpp"
#include "seval/report/record_site.hpp"
#include "seval/report/slurm.hpp"
#include "seval/report/wording.hpp"

namespace seval {

int run_prune(Words words) {
  std::optional<Milliseconds> age;
  bool dry_run = false;
  Arguments arguments("prune", "Delete your job records. Nothing else deletes them.");
  const auto store_age = [&age](std::string_view text) -> Status {
    // Elsewhere a bare number is seconds, and "30" here would delete everything.
    if (text.find_first_not_of("0123456789. ") == std::string_view::npos) {
      return fail("--older-than {} needs a unit, as in 30d or 12h", quote(text));
    }
    return assign(age, parse_duration(text));
  };
  arguments.option("--older-than", "AGE", store_age, "Those last written this long ago, such as 30d or 12h (required)");
  arguments.flag("-n,--dry-run", dry_run, "Only count them");
  if (const auto stop = arguments.parse(words)) return *stop;
  if (!age) {
    say("--older-than is required (see 'seval prune --help')");
    return usage_error;
  }
  const auto queued = own_queued_jobs();
  if (!queued) {
    say("cannot tell which jobs still run, so nothing was deleted: " + queued.error().message);
    return 1;
  }
  const std::string root = find_record_site().root();
  const Pruned pruned = prune_records(root, (wall_clock() - *age) / 1000, *queued, dry_run);
  for (const std::string& error : pruned.errors) say(error);
  print(format("{} the records of {} under {}\n", dry_run ? "Would delete" : "Deleted", count_of(pruned.jobs, "job"),
               printable(root)));
  return pruned.errors.empty() ? 0 : 1;
}

}  // namespace seval
