// Every entry point of the plugin. None returns an error or lets an exception out: on a node, either would drain it.
#include <exception>
#include <span>

#include "spank/admission.hpp"
#include "spank/client.hpp"
#include "spank/node.hpp"

namespace seval {
namespace {

Result<Settings> read_settings(int count, char** words) {
  Settings settings;
  for (const char* word : std::span(words, static_cast<std::size_t>(count))) {
    if (const auto applied = apply_setting(settings, word); !applied) return applied.error();
  }
  return settings;
}

bool in_client() { return spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR; }
bool in_step() { return spank_context() == S_CTX_REMOTE; }

template <class Hook>
int guarded(Hook hook) noexcept {
  try {
    hook();
  } catch (const std::exception& error) {
    slurm_error("seval: %s", error.what());
  }
  return 0;
}

}  // namespace
}  // namespace seval

using namespace seval;

#pragma GCC visibility push(default)
extern "C" {

// SPANK_PLUGIN, whose constants C++ would not export.
extern const char plugin_name[] = "eval";
extern const char plugin_type[] = "spank";
extern const unsigned plugin_version = SLURM_VERSION_NUMBER;
extern const unsigned spank_plugin_version = 1;
}
#pragma GCC visibility pop

#define HOOK extern "C" __attribute__((visibility("default"))) int

HOOK slurm_spank_init(spank_t spank, int count, char** words) {
  return guarded([&] {
    if (in_client()) {
      client_init(spank);
    } else if (in_step()) {
      register_node_options(spank);
    } else if (const auto settings = read_settings(count, words); !settings) {
      slurm_error("seval: plugstack.conf: %s; jobs with --eval-* options are refused",
                  settings.error().message.c_str());
    }
  });
}

HOOK slurm_spank_init_post_opt(spank_t spank, int count, char** words) {
  return guarded([&] {
    if (in_client()) client_options_read(spank, read_settings(count, words));
    if (in_step()) node_step_starts(spank, read_settings(count, words));
  });
}

HOOK slurm_spank_local_user_init(spank_t spank, int /*count*/, char** /*words*/) {
  return guarded([&] { client_step_created(spank); });
}

HOOK slurm_spank_task_post_fork(spank_t spank, int /*count*/, char** /*words*/) {
  return guarded([&] { node_task_forked(spank); });
}

HOOK slurm_spank_task_init(spank_t spank, int /*count*/, char** /*words*/) {
  return guarded([&] { node_task_starts(spank); });
}

HOOK slurm_spank_task_exit(spank_t spank, int /*count*/, char** /*words*/) {
  return guarded([&] { node_task_ended(spank); });
}

HOOK slurm_spank_exit(spank_t /*spank*/, int /*count*/, char** /*words*/) {
  return guarded([] {
    if (in_step()) node_step_ends();
  });
}
