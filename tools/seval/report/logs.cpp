#include "seval/report/logs.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "node/system.hpp"
#include "seval/readers/source.hpp"
#include "seval/readers/words.hpp"
#include "seval/report/blocks.hpp"

namespace seval {
namespace {

constexpr auto nowhere = std::string_view::npos;
constexpr std::string_view last_line_start = "seval: job ";
constexpr std::string_view deadline_sign = "the teardown deadline";
constexpr std::string_view refusal_sign = "Job/step already completing or completed";
constexpr auto memory_signs = std::to_array<std::string_view>(
    {"ut of memory", "OutOfMemory", "OUT_OF_MEMORY", "ALLOC_FAILED", "OOM when allocating"});

bool has_any(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [text](std::string_view word) { return mentions(text, word); });
}

// Whether a device's memory ran out, and this is an error rather than source code or a retry.
bool is_gpu_error(std::string_view line) {
  if (std::ranges::none_of(memory_signs, [line](std::string_view sign) { return mentions(line, sign); })) return false;
  const std::string text = lowercase(line);
  if (has_any(text, {"warning", "retry", "skipping", "falling back", "not a failure"})) return false;
  if (mentions(text, "reducing") && !has_any(text, {"try reducing", "consider reducing"})) return false;
  if (mentions(text, "recover") && !has_any(text, {"unrecover", "not recover"})) return false;
  return !has_any(text, {"except ", "ray.exceptions", "cpuallocator", "seval: "}) &&
         has_any(text, {"cuda", "cublas", "cudnn", "cufft", "hip out", "hip error", "hiperror", "xpu out", "gpu ",
                        "gpu:", "gpu_", "resource_exhausted", "resource exhausted", "torch.outofmemory"});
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

bool work_goes_on(std::string_view text) {
  int lines_to_see = 3;
  while (lines_to_see > 0 && !text.empty()) {
    const std::size_t length = std::min(text.find_first_of("\r\n"), text.size() - 1) + 1;
    if (shows_progress(text.substr(0, length))) --lines_to_see;
    text.remove_prefix(length);
  }
  return lines_to_see == 0;
}

// Looks closely only at the lines that hold one of its signs.
class LogScanner {
 public:
  LogScanner(std::string file, const LinePattern* done, Count job)
      : file_(std::move(file)),
        done_pattern_(done),
        last_line_end_(format(" [seval why {}]", job)),
        kill_sign_(format("*** JOB {} ON ", job)),
        signs_(all_signs()) {}

  void scan(std::string_view block) {
    block = without_byte_order_mark(block);
    for (std::size_t at = 0; (at = signs_.find(block)) != nowhere;) {
      const std::string_view line = line_around(block, at);
      const std::size_t end = end_of(line, block);
      pass_over(block.substr(0, end - line.size()));
      examine(line);
      block.remove_prefix(end);
    }
    pass_over(block);
  }

  LogFindings findings() const { return own_ ? *own_ : current_findings(); }

 private:
  TextSet all_signs() const {
    std::vector<std::string> signs(memory_signs.begin(), memory_signs.end());
    for (const std::string_view sign : {last_line_start, deadline_sign, refusal_sign}) signs.emplace_back(sign);
    signs.push_back(kill_sign_);
    return TextSet(std::move(signs));
  }

  void pass_over(std::string_view text) {
    constexpr std::size_t progress_reach = 4 * mebibyte;
    if (current_.gpu_oom) after_gpu_error_ += text.substr(0, progress_reach - after_gpu_error_.size());
    if (done_pattern_ == nullptr || current_.done || killed_) return;
    if (const std::size_t match = done_pattern_->find(text); match != nowhere) {
      current_.done = {file_, std::string(trim(line_around(text, match)))};
    }
  }

  void examine(std::string_view line) {
    if (const std::size_t start = line.find(last_line_start); start != nowhere && mentions(line, " [seval why ")) {
      return close_attempt(line.substr(start + last_line_start.size()));
    }
    const std::size_t kill = line.find(mentions(line, deadline_sign) ? "seval: " : std::string_view(kill_sign_));
    pass_over(line.substr(0, kill));
    killed_ |= kill != nowhere;
    current_.srun_was_refused |= mentions(line, refusal_sign);
    if (is_gpu_error(line)) {
      current_.gpu_oom = {file_, std::string(trim(line))};
      after_gpu_error_.clear();
    }
  }

  // Takes "ID: VERDICT [seval why ID]", of this job or another.
  void close_attempt(std::string_view said) {
    if (said.ends_with(last_line_end_)) {
      said.remove_suffix(last_line_end_.size());
      take_until(said, ' ');
      current_.last_line = said;
      own_ = mentions(said, "requeued") ? std::nullopt : std::optional(current_findings());
    }
    current_ = {};
    killed_ = false;
  }

  LogFindings current_findings() const {
    LogFindings found = current_;
    if (found.gpu_oom && work_goes_on(after_gpu_error_)) found.gpu_oom.reset();
    return found;
  }

  std::string file_;
  const LinePattern* done_pattern_;
  std::string last_line_end_;
  std::string kill_sign_;
  TextSet signs_;
  bool killed_ = false;
  LogFindings current_;
  std::string after_gpu_error_;     // only the last error counts, so this is read at the end
  std::optional<LogFindings> own_;  // of the attempt that this job's last line closed
};

}  // namespace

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
  const LogFindings found = scanner.findings();
  if (!findings.gpu_oom) findings.gpu_oom = found.gpu_oom;
  if (findings.last_line.empty()) findings.last_line = found.last_line;
  findings.srun_was_refused |= found.srun_was_refused;
  if (!findings.done) findings.done = found.done;
  return {};
}

}  // namespace seval
