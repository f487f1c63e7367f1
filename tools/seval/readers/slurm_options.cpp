#include "seval/readers/slurm_options.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "core/options.hpp"
#include "core/text.hpp"

namespace seval {
namespace {

enum class Takes : std::uint8_t { none, optional, required };

struct OptionGroup {
  Program program;
  Takes takes;
  std::string_view names;  // each may end in "/" and its letter
  Releases accepted{};     // by sbatch
};

// From common_options in Slurm's slurm_opt.c, at the last tag of each release.
// clang-format off
constexpr auto option_groups = std::to_array<OptionGroup>({
    {Program::both, Takes::required, "power", until(2311)},
    {Program::both, Takes::none,
     "contiguous help/h hold/H overcommit/O oversubscribe/s parsable quiet/Q reboot spread-job test-only usage "
     "use-min-nodes verbose/v version/V"},
    {Program::both, Takes::optional, "exclusive nice no-kill/k propagate"},
    {Program::both, Takes::required,
     "account/A acctg-freq bb bbf begin/b chdir/D cluster cluster-constraint clusters/M comment constraint/C "
     "container context core-spec/S cores-per-socket cpu-freq cpus-per-gpu cpus-per-task/c deadline delay-boot "
     "dependency/d distribution/m error/e exclude/x export extra-node-info/B gid gpu-bind gpu-freq gpus-per-node "
     "gpus-per-socket gpus-per-task gpus/G gres gres-flags hint input/i job-name/J licenses/L mail-type mail-user "
     "mcs-label mem mem-bind mem-per-cpu mem-per-gpu mincpus network nodefile/F nodelist/w nodes/N ntasks-per-core "
     "ntasks-per-gpu ntasks-per-node ntasks-per-socket ntasks-per-tres ntasks/n open-mode output/o partition/p prefer "
     "priority profile qos/q reservation signal sockets-per-node switches tasks-per-node thread-spec threads-per-core "
     "time-min time/t tmp uid wckey"},
    {Program::both, Takes::required, "autocomplete container-id extra tres-per-task", since(2302)},
    {Program::both, Takes::required, "tres-bind", since(2311)},
    {Program::both, Takes::none, "stepmgr", since(2405)},
    {Program::both, Takes::optional, "resv-ports", since(2405)},
    {Program::both, Takes::required, "segment", since(2405)},
    {Program::both, Takes::optional, "oom-kill-step", since(2411)},
    {Program::both, Takes::none, "consolidate-segments spread-segments", since(2511)},
    {Program::both, Takes::required, "resources", since(2511)},
    {Program::both, Takes::required, "container-type mem-update", since(2605)},
    {Program::sbatch, Takes::none, "ignore-pbs no-requeue wait/W"},
    {Program::sbatch, Takes::optional, "get-user-env requeue"},
    {Program::sbatch, Takes::required, "array/a batch export-file kill-on-invalid-dep wait-all-nodes wrap"},
    {Program::sbatch, Takes::none, "external", since(2505)},
    {Program::srun, Takes::none,
     "async debugger-test disable-status/X exact interactive label/l multi-prog no-allocate/Z preserve-env/E "
     "quit-on-interrupt unbuffered/u wait-for-children whole"},
    {Program::srun, Takes::optional,
     "bcast compress external-launcher immediate/I kill-on-bad-exit/K overlap pty send-libs x11"},
    {Program::srun, Takes::required,
     "accel-bind bcast-exclude cpu-bind cpu_bind epilog het-group ignore-signals jobid mpi msg-timeout pack-group "
     "prolog relative/r slurmd-debug task-epilog task-prolog threads/T treewidth"},
});
// clang-format on

// How the options of widely used SPANK plugins start: pyxis, uenv, Shifter, AUKS, EAR and others.
constexpr std::string_view plugin_option_starts =
    "auks container- ear environment gpu_cmode image module no-container- qpu singularity- uenv view volume x11";

struct KnownOption {
  Takes takes;
  Releases accepted;
  char letter = '\0';
};

using OptionIndex = std::map<std::string, KnownOption, std::less<>>;

OptionIndex make_option_index(Program program) {
  OptionIndex index;
  for (const OptionGroup& group : option_groups) {
    if (group.program != program && group.program != Program::both) continue;
    for (const std::string_view name : split(group.names, ' ')) {
      const std::size_t slash = name.find('/');
      index[std::string(name.substr(0, slash))] = {group.takes, group.accepted,
                                                   slash == std::string_view::npos ? '\0' : name.back()};
    }
  }
  if (program == Program::srun) index["wait"] = {Takes::required, {}, 'W'};
  for (const OptionSpec& ours : option_table()) index[ours.name] = {Takes::required, {}};
  return index;
}

const OptionIndex& option_index(Program program) {
  static const OptionIndex for_sbatch = make_option_index(Program::sbatch);
  static const OptionIndex for_srun = make_option_index(Program::srun);
  return program == Program::sbatch ? for_sbatch : for_srun;
}

class OptionReader {
 public:
  OptionReader(std::span<const PlacedWord> words, Program program, bool other_plugins, Findings& findings)
      : words_(words), program_(program), other_plugins_(other_plugins), findings_(&findings) {}

  SlurmOptions read() {
    for (bool ended = false; next_ < words_.size() && !findings_->full(words_[next_].place.source);) {
      const PlacedWord& word = words_[next_];
      const bool is_option = !ended && word.text.size() > 1 && word.text.starts_with('-');
      if (!is_option && program_ == Program::srun) break;
      ++next_;
      if (!is_option) {
        report_stray(word);
      } else if (word.text == "--") {
        ended = true;
      } else if (word.text.starts_with("--")) {
        read_long(word);
      } else {
        read_letters(word);
      }
    }
    options_.words_used = next_;
    return std::move(options_);
  }

 private:
  using Entry = OptionIndex::value_type;

  const OptionIndex& index() const { return option_index(program_); }

  // After a mistake, the words up to the next option are most likely part of it.
  void skip_plain_words() {
    while (program_ == Program::sbatch && next_ < words_.size() && !words_[next_].text.starts_with('-') &&
           words_[next_].place.line == words_[next_ - 1].place.line) {
      ++next_;
    }
  }

  void report_stray(const PlacedWord& word) {
    std::string fix = "quote a value that has spaces, and start a comment with '#'";
    if (next_ > 1 && words_[next_ - 2].text.ends_with('=')) fix = "remove the space after '='";
    if (word.text.starts_with("\xE2\x80") || word.text.starts_with("\xE2\x88\x92")) {
      fix = "it starts with a typographic dash or quote: type it again in ASCII";
    }
    findings_->add(Rule::directive_syntax, word.place, format("sbatch refuses the stray word {}", quote(word.text)),
                   fix);
    skip_plain_words();
  }

  void read_long(const PlacedWord& word) {
    const std::size_t equals = word.text.find('=');
    const std::string_view name = std::string_view(word.text).substr(2, equals - 2);
    std::vector<const Entry*> matches;
    for (auto entry = index().lower_bound(name); entry != index().end() && entry->first.starts_with(name); ++entry) {
      if (entry->first == name) {
        matches = {&*entry};
        break;
      }
      if (entry->second.accepted.overlaps(findings_->target())) matches.push_back(&*entry);
    }
    // An abbreviation that only later options make ambiguous works on the oldest release.
    const auto is_later = [&](const Entry* one) { return one->second.accepted.first > findings_->target().first; };
    if (!std::ranges::all_of(matches, is_later)) std::erase_if(matches, is_later);
    if (matches.size() == 1) {
      return accept(*matches.front(), word,
                    equals == std::string::npos ? std::nullopt : std::optional(word.text.substr(equals + 1)));
    }
    if (matches.empty()) {
      report_unknown(word, name);
    } else {
      findings_->add(Rule::unknown_option, word.place, format("{} is ambiguous", quote(format("--{}", name))),
                     format("write it in full, such as --{} or --{}", matches[0]->first, matches[1]->first));
    }
    skip_plain_words();
  }

  void report_unknown(const PlacedWord& word, std::string_view name) {
    std::vector<std::string_view> names;
    for (const auto& [known, option] : index()) names.push_back(known);
    const bool is_ours = name.starts_with("eval-") && !mentions(name, '$');
    const auto meant = is_ours || program_ == Program::sbatch ? nearest(name, names) : std::nullopt;  // it is slow
    const std::string option = quote(format("--{}", name));
    const bool well_known = std::ranges::any_of(split(plugin_option_starts, ' '),
                                                [&](std::string_view start) { return name.starts_with(start); });
    if (well_known || (other_plugins_ && !meant && !is_ours)) {
      findings_->add(Rule::not_checked, word.place, format("{} is not Slurm's own, so it needs a SPANK plugin", option),
                     "check that `sbatch --help` lists it on the cluster");
      return;
    }
    std::string fix = "remove it; if a SPANK plugin adds it, lint with --site";
    if (is_ours) fix = "`seval plan --help` lists the options";
    if (meant) fix = format("did you mean '--{}'?", *meant);
    if (option_index(Program::srun).contains(name)) fix = "it is an option of srun: move it there";
    findings_->add(Rule::unknown_option, word.place,
                   format("{} has no option {}", is_ours ? "the plugin" : "sbatch", option), fix);
  }

  void read_letters(const PlacedWord& word) {
    for (std::size_t at = 1; at < word.text.size() && !findings_->full(word.place.source); ++at) {
      const auto entry = std::ranges::find(index(), word.text[at], [](const Entry& one) { return one.second.letter; });
      if (entry == index().end() || word.text[at] == '\0') {
        findings_->add(Rule::unknown_option, word.place,
                       format("sbatch has no option {}", quote(format("-{}", word.text.substr(at, 1)))),
                       "a long option starts with two dashes");
        return skip_plain_words();
      }
      if (entry->second.takes != Takes::none) {
        return accept(*entry, word,
                      at + 1 == word.text.size() ? std::nullopt : std::optional(word.text.substr(at + 1)));
      }
      accept(*entry, word, std::nullopt);
    }
  }

  void accept(const Entry& entry, const PlacedWord& word, std::optional<std::string> value) {
    const auto& [name, known] = entry;
    const auto refuse = [&, &name = name](std::string_view problem, std::string fix) {
      findings_->add(Rule::directive_syntax, word.place, format("--{} {}", name, problem), std::move(fix));
      skip_plain_words();
    };
    findings_->require(known.accepted, Rule::unknown_option, word.place, format("--{}", name), "remove it");
    if (known.takes == Takes::none && value) return refuse("takes no value", "remove the '=' and the value");
    if (known.takes == Takes::required && !value) {
      if (next_ == words_.size()) return refuse("has no value", format("write --{}=VALUE", name));
      const PlacedWord& following = words_[next_++];
      if (following.text.starts_with('=')) {
        return refuse(format("takes {} as its value", quote(following.text)), "remove the spaces around '='");
      }
      if (following.text.starts_with("--") && program_ == Program::sbatch) {
        return refuse(format("has no value, so it swallows {}", quote(following.text)),
                      format("write --{}=VALUE", name));
      }
      value = following.text;
    }
    options_.all.push_back({name == "tasks-per-node" ? "ntasks-per-node" : name, std::move(value), word.place});
    // "-mem=4G" is -m with the value "em=4G". Slurm accepts that where the value is free text.
    const std::string_view long_name = std::string_view(word.text).substr(1, word.text.find('=') - 1);
    if (long_name.size() > 2 && mentions(word.text, '=') && index().contains(long_name)) {
      options_.all.pop_back();
      findings_->add(Rule::directive_syntax, word.place,
                     format("with one dash, {} is read as -{}, which is --{}", quote(word.text),
                            std::string(1, known.letter), name),
                     format("write --{}", long_name));
    }
  }

  std::span<const PlacedWord> words_;
  Program program_;
  bool other_plugins_;
  Findings* findings_;
  std::size_t next_ = 0;
  SlurmOptions options_;
};

}  // namespace

bool SlurmOptions::has_any(std::string_view names) const {
  return std::ranges::any_of(all, [&](const SlurmOption& one) { return is_among(one.name, names); });
}

const SlurmOption* SlurmOptions::find(std::string_view name) const {
  const auto found = std::find_if(all.rbegin(), all.rend(), [&](const SlurmOption& one) { return one.name == name; });
  return found == all.rend() ? nullptr : &*found;
}

std::string SlurmOptions::text(std::string_view name) const {
  const SlurmOption* option = find(name);
  return option != nullptr ? option->value.value_or("") : "";
}

bool sbatch_needs_value(std::string_view name) {
  const auto found = option_index(Program::sbatch).find(name);
  return found == option_index(Program::sbatch).end() || found->second.takes == Takes::required;
}

SlurmOptions read_slurm_options(std::span<const PlacedWord> words, Program program, bool other_plugins,
                                Findings& findings) {
  return OptionReader(words, program, other_plugins, findings).read();
}

}  // namespace seval
