#include "spank/client_options.hpp"

#include <dlfcn.h>
#include <getopt.h>

#include <cstring>

namespace seval {
namespace {

// The prototypes are those of src/common/slurm_opt.h and xmalloc.h, the same from 22.05 to 26.05.
struct PrivateApi {
  bool complete = true;

  template <class T>
  T* find(const char* name) {
    void* symbol = dlsym(RTLD_DEFAULT, name);
    complete = complete && symbol != nullptr;
    return reinterpret_cast<T*>(symbol);
  }

  void* options = find<void>("opt");
  bool (*is_set)(void*, const char*) = find<bool(void*, const char*)>("slurm_option_isset");
  char* (*get)(void*, const char*) = find<char*(void*, const char*)>("slurm_option_get");
  int (*set)(void*, const char*, const char*,
             bool) = find<int(void*, const char*, const char*, bool)>("slurm_option_set");
  bool (*reset)(void*, const char*) = find<bool(void*, const char*)>("slurm_option_reset");
  bool (*set_by_cli)(void*, int) = find<bool(void*, int)>("slurm_option_set_by_cli");
  option* (*make_table)(void*, char**) = find<option*(void*, char**)>("slurm_option_table_create");
  void (*release)(char**) = find<void(char**)>("slurm_xfree");
};

const PrivateApi& private_api() {
  static const PrivateApi api;
  return api;
}

bool option_is_set(const char* name) {
  const auto& api = private_api();
  return api.complete && api.is_set(api.options, name);
}

}  // namespace

bool can_change_slurm_options() { return private_api().complete; }

std::optional<std::string> slurm_option(const char* name) {
  if (!option_is_set(name)) return std::nullopt;
  char* text = private_api().get(private_api().options, name);
  std::string value = text != nullptr ? text : "";
  private_api().release(&text);
  return value;
}

// The value is a copy, because some of Slurm's parsers write into it.
void set_slurm_option(const char* name, std::string value) {
  if (const auto& api = private_api(); api.complete) api.set(api.options, name, value.data(), false);
}

void reset_slurm_option(const char* name) {
  if (const auto& api = private_api(); api.complete) api.reset(api.options, name);
}

bool slurm_option_was_typed(const char* name) {
  if (!option_is_set(name)) return false;
  const auto& api = private_api();
  // The numbers of long options differ between releases; getopt's table has this one's.
  static char* short_options = nullptr;
  static const option* const table = api.make_table(api.options, &short_options);
  for (const option* entry = table; entry != nullptr && entry->name != nullptr; ++entry) {
    if (std::strcmp(entry->name, name) == 0) return api.set_by_cli(api.options, entry->val);
  }
  return false;
}

}  // namespace seval
