#include <array>
#include <cstdio>
#include <exception>

#include "core/text.hpp"
#include "node/system.hpp"
#include "seval/commands.hpp"

namespace seval {
namespace {

struct Subcommand {
  std::string_view name;
  int (*run)(Words);
  std::string_view summary;  // empty for one that only the plugin calls
};

constexpr auto subcommands = std::to_array<Subcommand>({
    {"exec", run_exec, "Run a command under its own memory limit, inside a job"},
    {"phase", run_phase, "Mark the job's phase, or run a command as one"},
    {"time-left", run_time_left, "Print the seconds until the job's deadline"},
    {"env", run_env, "Show or apply the environment rules"},
    {"why", run_why, "Say why a job ended"},
    {"wait", run_wait, "Wait for jobs, then say why they ended"},
    {"plan", run_plan, "Show what --eval-* options would reserve"},
    {"lint", run_lint, "Check site files, batch scripts, evaluator and suite files"},
    {"submit", run_submit, "Run a suite file, one job per test"},
    {"doctor", run_doctor, "Check the installation on this host"},
    {"prune", run_prune, "Delete old job records"},
    {"conclude", run_conclude, ""},
});

void print_usage(std::FILE* stream) {
  std::string text = "Usage: seval COMMAND [OPTIONS]\n\nCommands:\n";
  for (const auto& command : subcommands) {
    if (!command.summary.empty()) text += format("  {:<11}{}\n", command.name, command.summary);
  }
  text += "\nSee 'seval COMMAND --help' and seval(1).\n";
  (void)std::fputs(text.c_str(), stream);
}

int dispatch(Words words) {
  const std::string_view name = words.empty() ? "" : words[0];
  for (const auto& command : subcommands) {
    if (command.name == name) return command.run(words.subspan(1));
  }
  if (name == "--version" || name == "-V") return std::puts("seval " SEVAL_VERSION) < 0 ? 1 : 0;
  if (name == "--help" || name == "-h" || name == "help") {
    print_usage(stdout);
    return 0;
  }
  if (!words.empty()) say(format("unknown command {}", quote(name)));
  print_usage(stderr);
  return usage_error;
}

// Or the next file that we open would take its number, and get our messages.
void occupy_closed_streams() {
  for (int stream = 0; stream < 3; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

int run_tool(int count, char** words) {
  occupy_closed_streams();
  try {
    const int code = dispatch(Words(words, static_cast<std::size_t>(count)).subspan(count > 0 ? 1 : 0));
    if (std::fflush(stdout) == 0) return code;
    say(system_error("write the output").message);
  } catch (const std::exception& error) {
    say(printable(error.what()));
  }
  return usage_error;
}

// Start-up is most of what `seval exec` costs, so it runs ahead of the global constructors of iostream, CLI11 and
// yaml-cpp, and must use none of them. glibc gives constructors the arguments of main.
[[gnu::constructor(101)]] void run_exec_early(int count, char** words) {
  if (count > 1 && std::string_view(words[1]) == "exec") _exit(run_tool(count, words));
}

}  // namespace
}  // namespace seval

int main(int count, char** words) { return seval::run_tool(count, words); }
