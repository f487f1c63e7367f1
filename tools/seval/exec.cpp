// seval exec. It may run a million times in a job, so it reads its own options and sets up no parser.
#include <sched.h>
#include <sys/wait.h>

#include "node/cgroup.hpp"
#include "node/environment.hpp"
#include "seval/arguments.hpp"
#include "seval/exec_result.hpp"
#include "seval/step_client.hpp"
#include "seval/supervisor.hpp"

namespace seval {
namespace {

constexpr std::string_view exec_help = R"(Run a command under its own memory limit and on its own cores, inside a job
Usage: seval exec [OPTIONS] -- COMMAND...

Options:
  -h,--help              Print this help message and exit
  --role build|verify    Take that role's memory, cores and number of turns
  --mem SIZE             The limit, in place of the role's
  --cores N              The cores, in place of the role's
  --timeout 90s|5m|2h    Stop the command after that long, not counting the wait for its turn
  --name TEXT            Its name in messages and records
  --result FILE          Write the verdict there as JSON

Exits as the command does, or with 124 for its timeout or the teardown deadline, 137 for OOM,
125 if seval itself fails, 126 if the command cannot be run and 127 if it is not found.
)";

struct ExecOptions {
  ExecRequest request{};
  std::optional<Milliseconds> timeout{};
  std::optional<std::string> result{};
  Words command{};
  bool wants_help = false;
};

Status store_exec_option(ExecOptions& options, std::string_view name, std::string_view value) {
  if (name == "--role") return assign(options.request.role, parse_role(value));
  if (name == "--mem") return assign(options.request.memory, parse_size(value));
  if (name == "--cores") return assign(options.request.cores, parse_count(value));
  if (name == "--timeout") return assign(options.timeout, parse_duration(value));
  if (name == "--result") return assign(options.result, Result(std::string(value)));
  if (name != "--name") return fail("there is no such option");
  if (value.size() > longest_command_name) return fail("longer than {} bytes", longest_command_name);
  options.request.name = value;
  return {};
}

Result<ExecOptions> read_exec_options(Words words) {
  ExecOptions options;
  while (!words.empty() && words[0][0] == '-') {
    std::string_view value = words[0];
    words = words.subspan(1);
    if (value == "--") break;
    if (value == "--help" || value == "-h") return ExecOptions{.wants_help = true};
    const bool has_value = value.find('=') != std::string_view::npos;
    const auto name = take_until(value, '=');
    if (!has_value && (words.empty() || std::string_view(words[0]) == "--"))
      return fail("{} needs a value", quote(name));
    if (!has_value) value = std::exchange(words, words.subspan(1))[0];
    if (auto stored = store_exec_option(options, name, value); !stored) {
      return fail("{}: {}", printable(name), stored.error().message);
    }
  }
  if (words.empty()) return fail("no command was given");
  options.command = words;
  if (options.request.name.empty()) options.request.name = program_name(words);
  return options;
}

void enter_share(const StepRequest& request, const Grant& grant) {
  // The cpuset alone is not enough: the kernel would keep to an affinity that Slurm gave the task.
  cpu_set_t cpus{};
  for (const Count cpu : parse_cpu_list(grant.cpus)) CPU_SET(cpu, &cpus);
  if (!grant.cpus.empty()) sched_setaffinity(0, sizeof cpus, &cpus);
  setenv("SEVAL_ROLE", name_of(std::get<ExecRequest>(request).role).data(), 1);
  setenv("SEVAL_MEM_BYTES", std::to_string(grant.memory).c_str(), 1);
  setenv("SEVAL_CORES", std::to_string(grant.cores).c_str(), 1);
  setenv("SEVAL_CGROUP", grant.cgroup.c_str(), 1);
  setenv(wrapped_variable, "exec", 0);
  patch_own_variables(patch_for_command(own_variables(), inspect_host(), grant.cores, grant.memory));
}

int exec_failure(const std::string& message) {
  say(message);
  return own_failure_exit;
}

}  // namespace

int run_exec(Words words) {
  const auto options = read_exec_options(words);
  if (!options) return exec_failure(format("{} (see 'seval exec --help')", options.error().message));
  if (options->wants_help) {
    print(exec_help);
    return 0;
  }
  // Opened first, so that a bad path does not cost the command's run.
  const auto result_file = options->result ? open_file(*options->result, O_WRONLY | O_CREAT | O_TRUNC, 0666) : Fd();
  if (!result_file) return exec_failure(result_file.error().message);

  const std::string socket = find_step_socket();
  const auto ran =
      socket.empty() ? Refusal{"seval exec works only on a job's node, in its script or a step, with the plugin loaded"}
                     : supervise({socket, options->request, options->command, options->timeout, enter_share});
  const auto refusal = ran ? std::nullopt : std::optional(ran.error());
  CommandEvent command = ran.value_or({.status = W_EXITCODE(own_failure_exit, 0),
                                       .stop = refusal && refusal->past_deadline ? Stop::deadline : Stop::none});
  command.name = options->request.name;
  command.role = options->request.role;
  if (refusal) say(format("{} was not run: {}", quote(command.name), printable(refusal->reason)));
  if (*result_file && !write_all(result_file->get(), result_json(command, refusal))) {
    return exec_failure(system_error("write", *options->result).message);
  }
  return refusal ? exit_code_of(command) : pass_ending_on(command);
}

}  // namespace seval
