#include "seval/report/logs.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "node/system.hpp"
#include "seval/readers/source.hpp"
#include "seval/report/blocks.hpp"

namespace seval {
namespace {

constexpr auto nowhere = std::string_view::npos;
constexpr std::string_view last_line_start = "seval: job ";
constexpr std::string_view last_line_mark = " [seval why ";

std::size_t find_text(std::string_view text, std::string_view wanted, std::size_t from = 0) {
  const void* hit = memmem(text.data() + from, text.size() - from, wanted.data(), wanted.size());
  return hit == nullptr ? nowhere : static_cast<std::size_t>(static_cast<const char*>(hit) - text.data());
}

std::size_t end_of(std::string_view part, std::string_view whole) {
  return static_cast<std::size_t>(part.data() - whole.data()) + part.size();
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [text](std::string_view word) { return text.find(word) != nowhere; });
}

// The line says that memory ran out. Was it a device's, and is this an error rather than source code or a retry?
bool is_gpu_error(std::string_view line) {
  const std::string text = lowercase(trim(line));
  return has_any(text, {"cuda", "cublas", "cudnn", "cufft", "hip out", "hip error", "hiperror", "xpu out", "gpu ",
                        "gpu:", "gpu_", "resource_exhausted", "resource exhausted", "torch.outofmemory"}) &&
         !has_any(text, {"warning", "retry", "recover", "skipping", "reducing", "falling back", "except ",
                         "ray.exceptions", "cpuallocator", "seval: "});
}

// The last line of the text that reports a full GPU.
std::string_view last_gpu_error(std::string_view text) {
  std::string_view last;
  const auto consider = [&](std::size_t at) {
    const std::string_view line = line_around(text, at);
    if ((last.empty() || line.data() > last.data()) && is_gpu_error(line)) last = line;
    return end_of(line, text);
  };
  for (std::size_t at = 0; (at = find_text(text, "ut of memory", at)) != nowhere;) at = consider(at);
  // Capitals are rare, so one pass over them is much quicker than one pass for each phrase.
  for (std::size_t at = 0; (at = text.find('O', at)) != nowhere;) {
    const std::string_view rest = text.substr(at);
    const bool hit = rest.starts_with("OutOfMemory") || rest.starts_with("OUT_OF_MEMORY") ||
                     rest.starts_with("OC_FAILED") || rest.starts_with("OOM when allocating");
    at = hit ? consider(at) : at + 1;
  }
  return last;
}

// Whether the line has a count such as "step 12", "Epoch: 3", "loss=0.2" or "4.1it/s".
bool shows_progress(std::string_view line) {
  const std::string text = lowercase(line);
  if (has_any(text, {"seval:", "srun:", "slurmstepd", "***", "error", "file \""})) return false;
  for (const std::string_view word : {"step", "epoch", "iter", "iteration", "batch", "loss"}) {
    for (std::size_t at = 0; (at = text.find(word, at)) != nowhere;) {
      at += word.size();
      const std::size_t value = text.find_first_not_of(" :='\"[", at);
      if (value != nowhere && value > at && text[value] >= '0' && text[value] <= '9') return true;
    }
  }
  return has_any(text, {"it/s", "s/it"});
}

}  // namespace

LogScanner::LogScanner(std::string file, const LinePattern* done, Count job)
    : file_(std::move(file)),
      done_pattern_(done),
      own_last_line_(format("{}{}]", last_line_mark, job)),
      kill_line_(format("*** JOB {} ON ", job)) {}

void LogScanner::scan(std::string_view block) {
  if (block.starts_with(byte_order_mark)) block.remove_prefix(byte_order_mark.size());
  for (std::size_t at = 0; (at = find_text(block, last_line_mark)) != nowhere;) {
    const std::string_view line = line_around(block, at);
    scan_own_lines(block.substr(0, end_of(line, block) - line.size()));
    if (line.find(last_line_start) != nowhere) {
      if (line.ends_with(own_last_line_)) {
        std::string_view said = line.substr(0, line.size() - own_last_line_.size());
        said.remove_prefix(std::min(said.find(last_line_start) + last_line_start.size(), said.size()));
        take_until(said, ' ');
        current_.last_line = said;
        own_ = line.find("requeued") == nowhere ? std::optional(current_) : std::nullopt;
      }
      current_ = {};
      killed_ = false;
    }
    block.remove_prefix(end_of(line, block));
  }
  scan_own_lines(block);
}

void LogScanner::look_for_done(std::string_view text) {
  if (done_pattern_ == nullptr || current_.done || killed_) return;
  std::size_t kill = find_text(text, kill_line_);
  for (std::size_t at = 0; (at = find_text(text, "seval: ", at)) < kill;) {
    const std::string_view line = line_around(text, at);
    if (line.find("the teardown deadline") != nowhere) kill = at;
    at = end_of(line, text);
  }
  killed_ = kill != nowhere;
  const std::size_t match = done_pattern_->find(text.substr(0, kill));
  if (match != nowhere) current_.done = {file_, std::string(trim(line_around(text, match)))};
}

void LogScanner::scan_own_lines(std::string_view text) {
  constexpr int enough_progress = 3;
  look_for_done(text);
  // The script has at most half a minute left after this message, so the end of the text is enough.
  const std::string_view tail = text.substr(text.size() - std::min<std::size_t>(text.size(), 8192));
  current_.srun_was_refused |= find_text(tail, "Job/step already completing or completed") != nowhere;
  if (const std::string_view line = last_gpu_error(text); !line.empty()) {
    current_.gpu_oom = {file_, std::string(trim(line))};
    progress_lines_ = 0;
    watch_for_progress_ = 4 * mebibyte;
    text.remove_prefix(end_of(line, text));
  }
  text = text.substr(0, watch_for_progress_);
  watch_for_progress_ -= text.size();
  while (current_.gpu_oom && !text.empty()) {
    const std::size_t length = std::min(text.find_first_of("\r\n"), text.size() - 1) + 1;
    if (shows_progress(text.substr(0, length)) && ++progress_lines_ == enough_progress) current_.gpu_oom.reset();
    text.remove_prefix(length);
  }
}

void LogScanner::add_findings(LogFindings& findings) const {
  const LogFindings& found = own_ ? *own_ : current_;
  if (!findings.gpu_oom) findings.gpu_oom = found.gpu_oom;
  if (findings.last_line.empty()) findings.last_line = found.last_line;
  findings.srun_was_refused |= found.srun_was_refused;
  if (!findings.done) findings.done = found.done;
}

Status scan_log(const std::string& path, const LinePattern* done, Count job, LogFindings& findings, Bytes tail) {
  const auto file = open_file(path, O_RDONLY | O_NOCTTY);
  if (!file) return file.error();
  struct stat about {};
  if (fstat(file->get(), &about) == 0 && static_cast<Bytes>(about.st_size) > tail) {
    lseek(file->get(), -static_cast<off_t>(tail), SEEK_END);
  }
  LogScanner scanner(path, done, job);
  if (!read_blocks(file->get(), [&](std::string_view block) { scanner.scan(block); }))
    return system_error("read", path);
  scanner.add_findings(findings);
  return {};
}

}  // namespace seval
