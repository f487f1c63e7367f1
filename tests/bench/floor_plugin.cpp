// Registers as many options as the real plugin, and does nothing else. Its cost is Slurm's own, and so the least that
// a plugin with these options can cost.
#include <slurm/slurm_version.h>
extern "C" {
#include <slurm/spank.h>
}

#include <array>

namespace {

constexpr int option_count = 18;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {
extern const char plugin_name[] = "floor";
extern const char plugin_type[] = "spank";
extern const unsigned plugin_version = SLURM_VERSION_NUMBER;
extern const unsigned spank_plugin_version = 1;
}
#pragma GCC visibility pop

extern "C" __attribute__((visibility("default"))) int slurm_spank_init(spank_t spank, int /*count*/, char** /*words*/) {
  std::array name = std::to_array("eval-a");
  for (int index = 0; index < option_count && spank_remote(spank) == 0; ++index, ++name[5]) {
    spank_option option{name.data(), nullptr, name.data(), 1, index, nullptr};
    spank_option_register(spank, &option);
  }
  return 0;
}
